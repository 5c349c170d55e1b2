"""The hub's HTTP port, without a browser."""
import http.client
from contextlib import closing

from support.host import LOOPBACK

# A table's name that would run a script, end a metric's label, or begin a line of its own.
MARKUP = '<img src=x onerror="window.hit=1">\\\n</p>'
MARKUP_LABEL = '"' + MARKUP.replace('"', '""') + '"'


def get(rig, path, **headers):
    """The status and the text."""
    with closing(http.client.HTTPConnection(LOOPBACK, rig.http.number)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def metrics(rig):
    """From each series, as it is spelled, to its value."""
    lines = (line.rpartition(" ") for line in get(rig, "/metrics")[1].splitlines() if line.startswith("trailhub_"))
    return {series: float(value) for series, _, value in lines}

"""Makes the rig's source the copy of a feed, whose records a test writes into a directory."""
from support.feed_records import lines, spell


class DirectoryFeed:
    def __init__(self, rig, format_name, spokes=False, **settings):
        """`settings` are more keys of `feed`. Without `spokes`, it is a plain migration."""
        self.rig, self.format, self.path = rig, format_name, rig.directory / "feed"
        self.path.mkdir()
        self.settings = rig.config["sources"]["hq"]["feed"] = {"format": format_name, "directory": "feed", **settings}
        self.next_number = 1
        self._files = 0
        if not spokes:
            del rig.config["spokes"]

    def write(self, text):
        """As the next file, which appears at once."""
        self._files += 1
        draft = self.rig.directory / "draft"
        draft.write_text(text, newline="")
        return draft.rename(self.path / f"{self._files:04}.json")

    def send(self, *transactions, typed=True):
        """Each transaction is a list of changes."""
        text = lines(spell(self.format, transactions, self.next_number, typed))
        self.next_number += len(transactions)
        return self.write(text)

    def stopped(self):
        """The error that `wait` fails with."""
        return self.rig.wait(expect=1).stderr

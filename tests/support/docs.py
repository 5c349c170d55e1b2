"""The examples in the project's Markdown pages."""
import re

from support.deployment import PROJECT


def examples(page: str, language: str, after: str = "") -> list[str]:
    """With `after`, only those that follow that text."""
    text = (PROJECT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text[text.index(after):], re.DOTALL | re.MULTILINE)

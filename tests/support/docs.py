"""The examples in the project's Markdown pages."""
import re

from support.deployment import PROJECT


def examples(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", (PROJECT / page).read_text(), re.DOTALL | re.MULTILINE)

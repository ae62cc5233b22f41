"""Checks that each link in the manual leads to a file, and to a heading of it if it names one."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


checked = broken = 0
for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        checked += 1
        if not target.exists() or (anchor and anchor not in anchors(target)):
            print(f"{page.relative_to(ROOT)}: {link} leads nowhere")
            broken += 1
print(f"{broken} of {checked} links are broken")
sys.exit(broken > 0 or checked == 0)

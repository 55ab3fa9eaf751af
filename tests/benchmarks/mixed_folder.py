"""A folder as people have one: reports, manuals, tables, mail, notes and code."""

import json
import shlex
import shutil
import textwrap
from email.message import EmailMessage
from pathlib import Path

from support import HANDBOOK
from support.folders import write

FILINGS = "2023 Q2 AMZN.pdf", "2023 Q2 MSFT.pdf", "2023 Q1 INTC.pdf"
# From Debian's packages debian-faq, debian-policy and git-doc.
MANUALS = [
    "debian/FAQ/debian-faq.en.pdf.gz",
    "debian-policy/fhs/fhs-3.0.pdf.gz",
    *(f"git-doc/git-{name}.html" for name in ("branch", "clean", "reset", "stash", "tag")),
]
TABLES = {"medals.csv": "204-509.csv", "florida-derby.csv": "204-502.csv"}
DIARY = "We looked at the hull again, and wrote down the weather and the small repairs. " * 12
THREAD = [
    "The offsite is at the old tram depot.",
    "Fine by me. I will print the badges.",
    "Thanks, noted.",
    "The depot fell through, so the offsite is now at Kestrel Lodge.",
    "See you all there.",
]
RELEASES = {"3.2.1": "login timer", "3.1.1": "backups", "2.1.3": "help", "3.1.2": "export dialog"}
NOTES = {
    "staff.md": "# Staff guide\n\n## Leave\n\nEveryone has 28 days of paid annual leave.\n\n"
    "## Returns\n\nCustomers can get their money back within 30 days.\n\n"
    "## Working from home\n\nTo reach the office network, install the tunnel client.\n",
    "202901.md": "---\naliases: [Bluebell, the ketch]\n---\n# Our boat\n\n"
    + "".join(f"## Week {n}\n\n{DIARY}\n\n" for n in range(1, 6))
    + "## Insurance\n\nThe policy costs 640 euros a year.\n",
    "queue.ts": "export function retryFailedUploads(q: Q) { for (const j of q.items) j.run(); }",
    "view.ts": "// Shows the uploads in a list.\nexport const render = (l: L) => l.map(draw);",
    "hosts.csv": "address,name\n"
    + "".join(f"10.0.{n % 13}.{n // 13},node{n}\n" for n in range(200)),
    "parking-extra.md": "Guests who stay overnight park in the garage on Mill Lane.",
    "hausordnung.txt": "Die Mülltonnen werden jeden Freitag geleert, wenn kein Feiertag ist.",
    **{f"copy {n}/parking.md": "Guests may park in the yard for two hours." for n in range(5)},
    **{
        f"release-{n}.md": f"# Release {version}\n\nThis release repairs the {part}."
        for n, (version, part) in enumerate(RELEASES.items())
    },
}


def make(folder, data):
    """`data` has the folders `filings` and `answers`."""
    tables = json.loads((data / "answers" / "wikitablequestions.json").read_text())["documents"]
    write(folder, NOTES | {name: tables[key] for name, key in TABLES.items()} | dict(_mails()))
    originals = [data / "filings" / name for name in FILINGS]
    originals += [Path("/usr/share/doc", name) for name in MANUALS]
    for path in (*originals, HANDBOOK, Path(textwrap.__file__), Path(shlex.__file__)):
        shutil.copyfile(path, folder / path.name)
    return folder


def _mails():
    text = ""
    for number, new in enumerate(THREAD):
        quoted = textwrap.indent(text, "> ", lambda _: True)
        text = f"{new}\n\nOn {number} May, a colleague wrote:\n{quoted}" if text else new
        yield f"offsite-{number}.eml", _mail("Re: " * bool(number) + "Offsite", "team", text)
    yield "review.eml", _mail("Draft", "Ingrid", "Please send me your comments by Thursday noon.")


def _mail(subject, sender, text):
    (message := EmailMessage()).set_content(text)
    message["Subject"], message["From"] = subject, f"{sender} <{sender.lower()}@example.org>"
    return bytes(message)

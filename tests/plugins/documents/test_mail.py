import mailbox
from email.message import EmailMessage

import pytest

import inward_ask
import inward_documents
from inward.documents import DocumentError
from inward_ask.retrieval import search
from support import outlook
from support.pdfs import column, drawn


def letter(subject="Grüße", text="Das Schloß öffnet um neun."):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Jörg <j@example.org>"
    message.set_content(text, charset="iso-8859-1", cte="base64")
    return message


def test_a_mail_gives_its_headers_its_text_once_and_what_it_forwards(document, tmp_path):
    message = letter()
    message.add_alternative("<p>Das <b>Schloß</b> öffnet um neun.", subtype="html")
    message.add_attachment(b"\0\1", maintype="application", subtype="x-cad", filename="plan.dwg")
    message.add_attachment(letter("Alt", "Früher um zehn."))
    (path := tmp_path / "a.eml").write_bytes(bytes(message))
    sender, read = "From: Jörg <j@example.org>", document(path)
    assert read.text.split("\n\n") == [
        *("# Grüße", f"{sender}\nAttachments: plan.dwg, Alt.eml", "Das Schloß öffnet um neun."),
        *("# Attachment: Alt.eml", "# Alt", sender, "Früher um zehn."),
    ]
    assert (read.title, len(read.warnings)) == ("Grüße", 1)
    assert read.warnings[0].startswith("An attachment was not read. plan.dwg is binary")


def test_an_attachment_is_read_by_its_reader_and_cited_with_its_own_page(make_kernel, tmp_path):
    report = drawn(
        tmp_path / "r.pdf", column(50, *["The quay is long."] * 40), column(50, "The crane lifts.")
    )
    inner, outer = letter("Review"), letter("Fwd: Review")
    inner.add_attachment(report.read_bytes(), "application", "pdf", filename="../report.pdf")
    outer.add_attachment(inner, filename="review.eml")
    outer.add_attachment("boat,berth\r\nTern,4\r\n", subtype="csv", filename="berths.csv")
    (path := tmp_path / "a.eml").write_bytes(bytes(outer))
    kernel = make_kernel(inward_documents, inward_ask)
    crane, tern, own = (
        search(kernel, word, source=path).passages[0] for word in ("crane", "Tern", "Fwd")
    )
    assert str(crane.source) == f"{path} › review.eml › ../report.pdf, pages 1-2"
    assert (tern.inside, tern.quote, tern.table_header) == (("berths.csv",), "Tern,4", "boat,berth")
    assert (own.inside, own.pages) == (None, None)


@pytest.mark.slow
def test_attachments_are_read_to_a_stated_depth(document, tmp_path):
    message = letter("Level 5")
    for level in reversed(range(5)):
        (outer := letter(f"Level {level}")).add_attachment(message)
        message = outer
    (path := tmp_path / "a.eml").write_bytes(bytes(message))
    read = document(path)
    assert ("# Level 4" in read.text, "# Level 5" in read.text) == (True, False)
    assert read.warnings[0].endswith("Level 5.eml lies more than 4 attachments deep.")


def test_outlooks_format_is_read_with_its_attachments(document, tmp_path):
    content = outlook.message("Grüße", "Um neun.\r\n", {"plan.html": b"<p>Pier <b>4</b>"})
    (path := tmp_path / "a.msg").write_bytes(content)
    assert document(path).text.split("\n\n") == [
        *("# Grüße", 'From: "Jörg" <j@example.org>\nAttachments: plan.html', "Um neun."),
        *("# Attachment: plan.html", "Pier 4"),
    ]


@pytest.mark.parametrize(
    ("subject", "text", "marked"),
    [
        ("Re: a", "Gym.\n\nOn 1 May, Jo wrote:\n> Park.", "Gym.\n\n> On 1 May, Jo wrote:\n> Park."),
        (
            "RE: a",
            "Gym.\n\n-----Original Message-----\nPark.",
            "Gym.\n\n> -----Original Message-----\n> Park.",
        ),
        (
            "AW: a",
            "Gym.\nVon: Jo\nGesendet: Mai\nAn: Al\nBetreff: a\nPark.",
            "Gym.\n> Von: Jo\n> Gesendet: Mai\n> An: Al\n> Betreff: a\n> Park.",
        ),
        ("a", "From: Leith\nDate: May\nTo: Oslo", "From: Leith\nDate: May\nTo: Oslo"),
        ("a", "Agenda\n--\n1. Budget", "Agenda\n--\n1. Budget"),
        ("a", "Hi\n-- " + "\nA long legal notice" * 40, "Hi\n-- " + "\nA long legal notice" * 40),
        ("FW: a", "-----Original Message-----\nPark.", "-----Original Message-----\nPark."),
        ("a", "Gym.\n-- \nAl\nOffice 4\n> Park.", "Gym.\n[Signature: Al; Office 4]\n\n> Park."),
        ("a", "Gym.\n\nSent from my phone", "Gym.\n\n[Signature: Sent from my phone]"),
    ],
)
def test_quoted_replies_and_signatures_are_marked(text_of, tmp_path, subject, text, marked):
    (tmp_path / "a.eml").write_bytes(bytes(letter(subject, text)))
    assert text_of(tmp_path / "a.eml").split("\n\n", 2)[2] == marked


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (
            "Content-Type: text/plain; format=flowed; delsp=yes\n\nDampf \nschiff\n> a  \n> b",
            "Dampfschiff\n> a b",
        ),
        ("Content-Type: text/plain; format=Flowed\n\nat \nnine\n From us", "at nine\nFrom us"),
        (
            "Content-Type: multipart/alternative; boundary=b\n\n--b\n\nNine.\n"
            "--b\nContent-Type: text/html\n\n<body></body>\n--b--",
            "Nine.",
        ),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_text_is_as_its_reader_would_see_it(text_of, tmp_path, content, text, line_end):
    (tmp_path / "a.eml").write_bytes(content.replace("\n", line_end).encode())
    assert text_of(tmp_path / "a.eml") == text


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_one_odd_or_encrypted_message_costs_only_itself(document, tmp_path, mark, line_end):
    messages = [
        "Subject: One\n\nNine.\n\nFrom here on, ten.\n",
        "Subject: Two\nContent-Type: multipart/encrypted; boundary=b\n\n--b--\n",
        "Subject: Three\nTo: nobody:;;\n\nEleven.\n",
    ]
    content = mark + "".join(f"From \n{message}\n" for message in messages)
    (path := tmp_path / "a.mbox").write_bytes(content.replace("\n", line_end).encode())
    read = document(path)
    assert (
        " ".join(read.text.split())
        == "# One Nine. From here on, ten. # Two # Three To: nobody:;; Eleven."
    )
    assert read.warnings == ("Message 2, 'Two', is encrypted, and was not read.",)


def test_a_mailbox_gives_each_mail(text_of, tmp_path):
    box = mailbox.mbox(tmp_path / "inbox")
    for number in range(3):
        box.add(letter(f"Mail {number}"))
    box.close()
    titles = [line for line in text_of(tmp_path / "inbox").split("\n") if line.startswith("#")]
    assert titles == ["# Mail 0", "# Mail 1", "# Mail 2"]


def test_an_encrypted_mail_is_refused_as_such(text_of, tmp_path):
    (tmp_path / "a.eml").write_text("Content-Type: multipart/encrypted; boundary=b\n\n--b--")
    with pytest.raises(DocumentError, match="is encrypted"):
        text_of(tmp_path / "a.eml")

import json
import mailbox
from email.message import EmailMessage

import pytest

from inward.documents import DocumentError


def letter(subject="Grüße", text="Das Schloß öffnet um neun."):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Jörg <j@example.org>"
    message.set_content(text, charset="iso-8859-1", cte="base64")
    return message


def test_a_mail_gives_its_headers_its_text_once_and_what_it_forwards(document, tmp_path):
    message = letter()
    message.add_alternative("<p>Das <b>Schloß</b> öffnet um neun.", subtype="html")
    message.add_attachment(b"\x89PNG", maintype="image", subtype="png", filename="plan.png")
    message.add_attachment(letter("Alt", "Früher um zehn."))
    (path := tmp_path / "a.eml").write_bytes(bytes(message))
    sender = "From: Jörg <j@example.org>"
    assert document(path).text.split("\n\n") == [
        *("# Grüße", sender, "Das Schloß öffnet um neun.", "Attachment: plan.png"),
        *("# Alt", sender, "Früher um zehn."),
    ]
    assert document(path).warnings == ("Attachments were not read: plan.png.",)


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


def test_a_notebook_gives_its_cells_and_what_they_printed(document, tmp_path):
    outputs = [
        {"output_type": "stream", "text": ["\x1b[31m42\x1b[0m\n"]},
        {"output_type": "display_data", "data": {"image/png": "iVBOR"}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Größe\n", "![a](data:image/png;base64,iVBOR)"]},
        {"cell_type": "code", "source": "print(6 * 7)", "outputs": outputs},
    ]
    (path := tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}), "utf-8-sig")
    assert document(path).text == "# Größe\n![a]()\n\n```\nprint(6 * 7)\n```\n\n```\n42\n```"
    assert document(path).warnings == ("Pictures that its cells drew were not read: 1.",)

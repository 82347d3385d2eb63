"""However a message is encoded and stored, its text is its subject and its body."""

import gzip
import mailbox
from email.message import EmailMessage

import pytest

from ftcc_core.tables.labelled import read_labelled
from ftcc_core.tables.picked import read_texts
from ftcc_core.tables.reading import Reading

SUBJECT, BODY = "Reçu pour Zoë", "Payé deux fois.\nFrom now on, où écrire ?"
TEXT = f"{SUBJECT}\n{BODY}"
HTML = "<html><style>p {}</style><p>Payé d<!-- x -->eux <b>fois</b>.<div hidden>ad</div><p>From now on, où écrire ?"


def message(body=BODY, subject=SUBJECT, headers=(), **content):
    mail = EmailMessage()
    for name, value in {"From": "a@example.org", "Subject": subject, **dict(headers)}.items():
        mail[name] = value
    mail.set_content(body, **content)
    return mail


def with_extras():
    mail = message()
    mail.add_alternative("<p>another wording</p>", subtype="html")
    mail.add_attachment("an attached text", filename="a.txt")
    mail.add_attachment(b"\x89PNG", maintype="image", subtype="png", filename="a.png")
    mail.add_attachment(message("an attached message"))
    return mail


def bare(charset, encoding):
    return f"Subject: {SUBJECT}\nMIME-Version: 1.0\nContent-Type: text/plain{charset}\n\n{BODY}".encode(encoding)


SAME = {
    "8bit": bytes(message(cte="8bit")),
    "base64": bytes(message(cte="base64")),
    "padded name of the encoding": bytes(message(cte="base64")).replace(b": base64", b": BASE64 "),
    "quoted-printable latin-1": bytes(message(cte="quoted-printable", charset="iso-8859-1")),
    "gb18030 called gb2312": bytes(message(cte="base64", charset="gb18030")).replace(b"gb18030", b"gb2312"),
    "html": bytes(message(HTML, subtype="html", cte="base64")),
    "alternative and attachments": bytes(with_extras()),
    "windows": b"\xef\xbb\xbf" + bytes(message(cte="8bit")).replace(b"\n", b"\r\n"),
    "old mac": bytes(message(cte="8bit")).replace(b"\n", b"\r"),
    "bare latin-1": bare("; charset=ISO-8859-1", "latin-1"),
    "no charset": bare("", "utf-8"),
    "unknown charset": bare("; charset=default", "utf-8"),
    "wrong charset": bare("; charset=us-ascii", "utf-8"),
}


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_same_text(tmp_path, form):
    (tmp_path / "billing").mkdir()
    for name in ("a.eml", "0001.d41d8c"):
        (tmp_path / "billing" / name).write_bytes(SAME[form])
        assert read_texts(tmp_path / "billing" / name, Reading()).texts == [TEXT]
    data = read_labelled(tmp_path, Reading())
    assert (data.texts, data.labels) == ([TEXT] * 2, ["billing"] * 2)


def write_mbox(path, *messages):
    box = mailbox.mbox(path)
    for one in messages:
        box.add(one)
    box.close()


def test_mailboxes_are_classes(tmp_path):
    write_mbox(tmp_path / "billing.mbox", message(cte="8bit"), with_extras())
    write_mbox(tmp_path / "other", message("パスワード", "鍵", charset="iso-2022-jp"))
    (tmp_path / "login.mbox.gz").write_bytes(gzip.compress((tmp_path / "other").read_bytes()))
    data = read_labelled(tmp_path, Reading())
    assert (data.texts, data.labels) == ([TEXT, TEXT, "鍵\nパスワード"], ["billing", "billing", "login"])


def test_headers_serve_as_columns(tmp_path):
    first = {"Message-ID": "<1@a>", "X-Queue": "billing", "Date": "Mon, 01 Jan 2024 10:00:00 +0000"}
    reply = {
        "Message-ID": "<2@a>",
        "References": "<1@a>",
        "X-Queue": "login",
        "Date": "Mon, 01 Jan 2024 10:00:00 -0100",
    }
    write_mbox(tmp_path / "Inbox", message(headers=first), message(headers=reply))
    data = read_labelled(tmp_path / "Inbox", Reading(("body",), "X-Queue", group="thread", time="date"))
    assert (data.texts, data.labels, data.groups) == ([BODY] * 2, ["billing", "login"], ["<1@a>"] * 2)
    assert data.times[1] - data.times[0] == 3600


def test_a_text_that_opens_like_mail_stays_whole(tmp_path):
    text = "From: a@example.org\nSubject: a post\nOrganization: none\nMime-Version: 1.0\nLines: 1\n\nIts body"
    (tmp_path / "1").write_text(text)
    assert read_texts(tmp_path, Reading()).texts == [text]


def test_only_a_line_before_headers_starts_a_message(tmp_path):
    body = "Hello\n\nFrom Monday at 9:30 we are open.\nWelcome"
    (tmp_path / "Inbox").write_bytes(f"From \r\nSubject: a\r\n\r\n{body}\r\n\r\n".encode() * 2)
    assert read_texts(tmp_path / "Inbox", Reading()).texts == [f"a\n{body}"] * 2

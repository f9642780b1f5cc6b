"""Documents written in each format, by other code than that which reads them."""

import csv
import io
import json
import zipfile
from xml.sax.saxutils import quoteattr

import polars as pl
import py7zr

POSTS = [
    ("007", "Green tea", "Steep the leaves, briefly; don't boil", ("tea", "green-tea")),
    ("008", "Café crème", "A naïve “espresso” costs 3.50 €", ("coffee", "café")),
    ("010", "Bread", 'Knead the "dough"\nthen wait', ("bread", "c++")),
    ("1e3", "NA", "Roll and roast the leaves", ("tea",)),
    ("true", "Rye", "null", ()),
]
FIELDS = ("id", "title", "text", "tags")


def as_post(document):
    return document.id, document.title, document.text, document.tags


def records(posts):
    return [dict(zip(FIELDS, (*post[:3], list(post[3])), strict=True)) for post in posts]


def jsonl(posts):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records(posts))


def json_array(posts):
    return json.dumps(records(posts), indent=1, ensure_ascii=False)


def delimited(posts, delimiter=","):
    text = io.StringIO()
    rows = [FIELDS, *((*post[:3], ",".join(post[3])) for post in posts)]
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def posts_xml(posts):
    rows = (
        f'<row Id={quoteattr(id)} PostTypeId="1" Title={quoteattr(title)} Body={quoteattr(text)} '
        f"Tags={quoteattr(''.join(f'<{tag}>' for tag in tags))} />\n"
        for id, title, text, tags in posts
    )
    return f'<?xml version="1.0" encoding="utf-8"?>\n<posts>\n{"".join(rows)}</posts>\n'


def parquet(posts):
    data = io.BytesIO()
    pl.DataFrame(records(posts)).write_parquet(data)
    return data.getvalue()


def xlsx(posts):
    data = io.BytesIO()
    pl.DataFrame(records(posts)).with_columns(pl.col("tags").list.join(",")).write_excel(data)
    return data.getvalue()


def plain(posts):
    return "".join(" ".join(post[2].split()) + "\n" for post in posts)


def fasttext(posts):
    return "".join("".join(f"__label__{tag} " for tag in post[3]) + plain([post]) for post in posts)


def annif(posts):
    return "".join(
        plain([post])[:-1] + "\t" + " ".join(f"<urn:{tag}>" for tag in post[3]) + "\n"
        for post in posts
    )


def seven_zip(members):
    data = io.BytesIO()
    with py7zr.SevenZipFile(
        data, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 0}]
    ) as archive:
        for name, text in members.items():
            archive.writestr(text, name)
    return data.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


# These keep every field; the others keep one line of text.
FULL = {
    "posts.jsonl": jsonl,
    "posts.json": json_array,
    "posts.csv": delimited,
    "posts.tsv": lambda posts: delimited(posts, "\t"),
    "Posts.xml": posts_xml,
}
BINARY = {"posts.parquet": parquet, "posts.xlsx": xlsx}
TEXTUAL = FULL | {"lines.txt": plain, "labels.txt": fasttext, "annif.tsv": annif}

"""Small made-up files, in place of the reader's own files that the manual's examples name."""

import random

import polars as pl

import firth
from samples import write_lines

POSTS = {
    "calculus": ["integral", "limit", "Cauchy sequence", "complete", "compact"],
    "algebra": "group prime order cyclic matrix".split(),
}
TICKETS = {"delivery": "card arrived post late".split(), "refund": "money back fee charged".split()}
ABSTRACTS = {
    "hep-th": "quark antiquark gluon photon manifold galaxy galaxies dark matter page".split(),
    "cs.LG": "network page king man woman cold cool hot warm ice fire tea".split(),
}
WATER = {"ice": "ice solid water".split(), "steam": "steam gas water".split()}
SUBJECTS = {"urn:tea": "Grüner Tee Japan".split(), "urn:bread": "Brot Teig Ofen".split()}
SKOS = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:tea> a skos:Concept ; skos:prefLabel "Tee"@de, "Tea"@en .
<urn:bread> a skos:Concept ; skos:prefLabel "Brot"@de, "Bread"@en .
"""


def documents(topics, seed=0, count=40):
    draw, tags = random.Random(seed), list(topics) * (count // len(topics))
    texts = [" ".join(draw.choices([*topics[tag], "the", "also"], k=14)) for tag in tags]
    ids = [f"2301.{1234 + 1000 * seed + number:05}" for number in range(len(tags))]
    return pl.DataFrame({"id": ids, "text": texts, "tags": tags})


def write_files(folder):
    for seed, name in enumerate(("posts", "new", "test")):
        documents(POSTS, seed).write_ndjson(folder / f"{name}.jsonl")
    write_lines(folder / "question.txt", ["Is every group of prime order cyclic?"])
    rows = (
        f'<row Id="{number}" PostTypeId="1" Title="" Body="{text}" Tags="|{tag}|" />'
        for number, (_, text, tag) in enumerate(documents(POSTS).rows(), 1)
    )
    write_lines(folder / "Posts.xml", ["<posts>", *rows, "</posts>"])

    tickets = documents(TICKETS).select("text", topics="tags", product=pl.lit("card"))
    tickets = tickets.with_columns(pl.when(pl.int_range(pl.len()) < 30).then("topics"))
    tickets.write_csv(folder / "tickets.csv")
    tickets.write_excel(folder / "tickets.xlsx")
    inbox = documents(TICKETS, 1, 400).rename({"tags": "topics"})
    inbox = inbox.with_columns(received=pl.date(2031, pl.int_range(pl.len()) // 34 + 1, 15))
    inbox.drop("topics").write_csv(folder / "inbox.csv")
    inbox.sample(200, seed=0).write_csv(folder / "inbox-checked.csv")
    priority = pl.when(pl.col("text").str.contains("^(late|charged)")).then(pl.lit("high"))
    desk = tickets.select("text", area="topics", priority=priority.otherwise(pl.lit("low")))
    desk.write_csv(folder / "desk.csv")
    answers = documents(TICKETS | ABSTRACTS, count=200)["text"].str.split(" ").list.head(6)
    answers.list.join(" ").to_frame().write_csv(folder / "answers.csv")
    write_lines(folder / "topics.csv", ["label", *TICKETS])
    documents(SUBJECTS).write_ndjson(folder / "records.jsonl")
    (folder / "subjects.ttl").write_text(SKOS, "utf-8")

    abstracts = documents(ABSTRACTS, count=160)
    abstracts.write_ndjson(folder / "abstracts.jsonl")
    abstracts.filter(tags="hep-th").write_ndjson(folder / "physics.jsonl")
    abstracts.filter(tags="cs.LG").write_ndjson(folder / "computing.jsonl")
    abstracts.select("text", party="tags").write_csv(folder / "speeches.csv")
    papers = documents(
        {"old": ["cloud", "rain", "wind"], "new": ["cloud", "neural network"]}, 0, 160
    )
    years = pl.col("tags").replace({"old": "2031", "new": "2032"})
    papers.select("text", year=years).write_csv(folder / "papers.csv")
    for seed, name in enumerate(("corpus", "new")):
        write_lines(folder / f"{name}.txt", documents(WATER, seed)["text"])
    write_lines(folder / "questions-words.txt", [": family", "man king woman quark"])
    write_lines(folder / "wordsim353.tsv", ["quark\tgluon\t9", "quark\ttea\t1", "hot\twarm\t8"])
    (folder / "scratch").mkdir()

    firth.Tagger.train(folder / "posts.jsonl").save(folder / "tagger.firth")
    firth.Counts.build(folder / "corpus.txt").save(folder / "counts")
    vectors = firth.Vectors.train(abstracts, dim=8)
    vectors.save(folder / "vectors.firth")
    vectors.export(folder / "pretrained.txt", format="glove")

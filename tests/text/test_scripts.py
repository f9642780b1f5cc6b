"""Scripts with no spaces between words, and those that write one word in several ways."""

import random
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth import Counts, FirthError, Tagger, Tokenizer, Vectors
from firth.text import restored_tokenizer, tokenizer_settings
from firth.text.segmenting import segmented

FIRST_RULES = Tokenizer(keep_variants=True, character_pairs=True)
RELEASED = Path(__file__).parents[1] / "fixtures" / "version-1"


@pytest.mark.parametrize(
    "words",
    [
        "我 爱 北京",
        "她 的 猫 在 图书馆 睡觉",
        "消费者 都 没有 买 计算机",
        "这个 办法 很 好",
        "我們 在 圖書館 學習",
        "昨日 は 本 を 読み まし た",
        "友達 と 会っ て 映画 を 見 た",
        "詳しく 教え て ください",
        "本 を 読ま なかっ た",
        "学校 に 行か なけれ ば",
        "山 は 高かっ た",
        "虫 に 食べ られ て い ます",
        "都市 の 目的 が 明らか に なっ た",
        "新しい レッグウォーマー",
        "ฉัน ชอบ กิน ข้าว มาก ๆ",
        "ຂ້ອຍ ມັກ ອາຫານ",
    ],
)
def test_unspaced_text_is_split_into_words(words):
    """Stored models rely on these, so a change needs a new version of the rules."""
    assert Tokenizer().words(words.replace(" ", "")) == words.split()


@given(st.text("読見高書みいったてましせんっーァカの很的了图书馆ๆกา", min_size=1))
def test_segmenting_loses_nothing(run):
    assert "".join(segmented(run)) == run


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("ｶﾞｲﾄﾞを読む", "ガイドを読む"),
        (unicodedata.normalize("NFD", "学校で学んだ"), "学校で学んだ"),
        ("ท\u0e4d\u0e32งาน\u0e40\u0e40ล้ว", "ทำงานแล้ว"),
        ("น\u0e4d\u0e49\u0e32ตาล", "น้ำตาล"),
        ("فاتـــورة فَاتُورَةٌ فاتوره", "فاتورة فاتورة فاتورة"),
        ("أين إين آين ٱين ا\u0654ين ـــ", "اين اين اين اين اين"),
        ("ﻓﺎﺗﻮﺭﺓ ﺍﻷﻣﺲ", "فاتورة الأمس"),
        ("مستشفى کتاب ١٢ ۱۲", "مستشفي كتاب 12 12"),
        ("می\u200cخواهم", "ميخواهم"),
        ("שָׁלוֹם", "שלום"),
    ],
)
def test_every_way_to_write_a_word_is_one_word(written, plain):
    spans = Tokenizer().spans(written)
    assert [span.word for span in spans] == Tokenizer().words(plain) != FIRST_RULES.words(written)
    assert "".join(written[a:b] for _, a, b in spans) == written.replace(" ", "").rstrip("ـ")


def test_the_first_rules_stay_as_they_were():
    first = Counts.load(RELEASED / "counts").settings.tokenizer
    assert first == FIRST_RULES
    assert first.words("我爱北京 水 กินข้าว أَينـ") == "我爱 爱北 北京 水 กิน นข้ ข้า าว أَينـ".split()
    assert Tagger.load(RELEASED / "linear.firth").tokenizer.words("北京人") == ["北京", "京人"]


def test_stop_words_and_short_words():
    tokenizer = Tokenizer(stop_words=["まし", "إلى"], min_letters=2)
    assert tokenizer.words("猫を見ました الى") == ["猫", "見"]
    assert restored_tokenizer(tokenizer_settings(tokenizer)) == tokenizer


def test_new_text_is_added_to_counts_of_the_first_rules(tmp_path):
    old = Counts.build(["我爱北京"], min_count=1, tokenizer=FIRST_RULES, output=tmp_path / "old")
    for vocab in (old, tmp_path / "old"):
        merged = Counts.merge([old, Counts.build(["我爱北京"], vocab=vocab)])
        assert (merged.row("北京") == 2 * old.row("北京")).all()
        vectors = Vectors.train(["我爱北京"] * 9, vocab=vocab, dim=2, method="svd")
        assert vectors.tokenizer == FIRST_RULES and vectors.counts.tolist() == [9, 9, 9]

    def added(text, words):
        return Counts.merge(
            [Counts.build([text], vocab=words, tokenizer=own) for own in (FIRST_RULES, Tokenizer())]
        )

    assert added("green tea", ["green", "tea"]).row("tea").tolist() == [2, 0]
    with pytest.raises(FirthError, match="differ in tokenizer"):
        added("北京下雨", ["北京", "下雨"])


def test_a_tagger_knows_an_arabic_word_however_it_is_written():
    rows = [("فاتورة خاطئة", "billing"), ("أين طرد الأمس", "delivery")] * 3
    tagger = Tagger.train([{"text": text, "tags": [tag]} for text, tag in rows])
    for written, plain in (("فاتـــورة", "فاتورة"), ("فَاتُورَة", "فاتورة"), ("الامس", "الأمس")):
        assert tagger.suggest(written) == tagger.suggest(plain) != []


def test_another_programs_vectors_are_looked_up_as_written():
    vectors = Vectors(["فاتورة", "图书馆"], np.eye(2, dtype=np.float32))
    assert vectors.embed(["فاتورة", "在图书馆"]).round().tolist() == [[1, 0], [0, 1]]


def test_chinese_vectors_have_words_of_any_length():
    pick = random.Random(0).choice
    lines = [f"{pick('猫狗')}在{pick(['公园', '花园'])}睡觉" for _ in range(100)]
    lines += [f"学生去{pick(['图书馆', '办公室'])}学习" for _ in range(100)]
    vectors = Vectors.train(lines, dim=8, method="svd")
    assert [vectors.similar(word)[0].word for word in ("猫", "图书馆")] == ["狗", "办公室"]

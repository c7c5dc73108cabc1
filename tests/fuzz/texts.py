"""Texts that are nearly right, which get further into a parser than noise does."""

from hypothesis import strategies as st

NUMBERS = ["0", "1", "2", "7", "60", "0.5", "1.10", "9999", "2147483648", "9" * 30, "9" * 5000, "٣"]


def words(text):
    return st.sampled_from(text.split())


def joined(*parts):
    """Of strategies and plain texts."""
    return st.tuples(*(st.just(p) if isinstance(p, str) else p for p in parts)).map("".join)


def listed(item, most=3):
    return st.lists(item, max_size=most).map(", ".join)


@st.composite
def damaged(draw, texts):
    """Every other one has a piece cut out, or noise put in."""
    text = draw(texts)
    if draw(st.booleans()):
        at = draw(st.integers(0, len(text)))
        noise = draw(st.text(max_size=2) | st.sampled_from([*"()[]{}\"'\\.,-/*\0", *NUMBERS]))
        text = text[:at] + noise + text[at + draw(st.integers(0, 3)) :]
    return text

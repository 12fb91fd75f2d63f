import json

from hypothesis import given, settings
from hypothesis import strategies as st

from backlore.clients.setup import jsonc

TEXTS = st.sampled_from(["a", "hooks", "http://x/*", '"quoted" \\', "*/", "é,}", ""])
VALUES = st.recursive(
    st.none() | st.integers(-9, 9) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)
GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", ' // a "NOTE", }\n', "/* NOTE, ] */", "\n  // NOTE\n  "])


def load(text):
    return jsonc.load(text, trailing_commas=True)


@st.composite
def documents(draw):
    """A value, and a spelling of it with any space or comment between its tokens, and some trailing commas."""

    def spelled(value):
        if isinstance(value, dict):
            inside, ends = [f"{spelled(key)}:{spelled(each)}" for key, each in value.items()], "{}"
        elif isinstance(value, list):
            inside, ends = map(spelled, value), "[]"
        else:
            return draw(GAPS) + json.dumps(value) + draw(GAPS)
        members = ",".join(inside)
        members += "," + draw(GAPS) if members and draw(st.booleans()) else ""
        return draw(GAPS) + ends[0] + (members or draw(GAPS)) + ends[1] + draw(GAPS)

    value = draw(st.dictionaries(TEXTS, VALUES, max_size=3))
    return value, draw(st.sampled_from(["", "\ufeff"])) + spelled(value)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(documents(), VALUES)
def test_deleting_undoes_putting(document, new):
    value, text = document
    assert load(text) == value
    edited = jsonc.put(text, ("new", "list", 0), new)
    assert load(edited) == value | {"new": {"list": [new]}}
    assert load(jsonc.put(edited, ("new", "list"), 7)) == value | {"new": {"list": 7}}
    undone = jsonc.delete(edited, ("new", "list", 0))
    assert undone == text if value else "".join(undone.split()) == "".join(text.split())


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(documents())
def test_deleting_any_member_keeps_the_others_and_their_comments(document):
    value, text = document
    for key in value:
        marked = jsonc.put(text, (key,), "MARK")
        edited = jsonc.delete(marked, (key,))
        assert load(edited) == {other: each for other, each in value.items() if other != key}
        # At most the two comments between the member's key and its value go with it.
        assert edited.count("NOTE") >= marked.count("NOTE") - 2

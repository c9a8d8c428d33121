import tomllib

import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kess.errors import KessError
from kess.models.call import Message, Request, Usage
from kess.models.prices import FREE, Price, price_of

HAIKU = "anthropic/claude-haiku-5-5"


def test_each_kind_of_token_has_its_rate():
    assert Price(1, 10, 100, 1000).cost(Usage(4, 3, 2, 1)) == pytest.approx(1234 / 1e6)


def test_the_file_comes_first():
    own = {"input": 1.0, "output": 2.0, "cache_read": 0.0}
    for model in (HAIKU, "ollama/m", "lab/m"):
        assert price_of(model, {model: own}) == Price(1, 2, 0, 1)


@pytest.mark.parametrize("model", ["ollama/qwen3.5", "local/a/b", "openrouter/deepseek/deepseek-r1:free"])
def test_free_models(model):
    assert price_of(model, {}) == FREE


def test_the_default_roster_is_priced():
    prices = [price_of(f"anthropic/claude-{name}-5-6", {}) for name in ("opus", "sonnet")]
    assert [(price.input, price.output) for price in prices] == [(4, 20), (2, 10)]


@pytest.mark.parametrize("prompt", [1000, 100_000, 100_001, 272_000, 272_001])
@pytest.mark.parametrize(
    ("model", "listed_as"),
    [
        (HAIKU, "anthropic"),
        ("openai/gpt-5.4", "openai"),
        ("gemini/gemini-2.5-pro", "google"),
        ("openrouter/openai/gpt-5", "openrouter"),
    ],
)
def test_cost_agrees_with_the_price_list_in_every_tier(model, listed_as, prompt):
    usage = genai_prices.Usage(input_tokens=prompt, cache_read_tokens=200, output_tokens=500)
    expected = genai_prices.calc_price(usage, model.partition("/")[2], provider_id=listed_as).total_price
    assert price_of(model, {}).cost(Usage(prompt - 200, 500, 200)) == pytest.approx(float(expected))


@settings(deadline=None, database=None)
@given(st.text(min_size=1), st.integers(1, 50_000), st.sampled_from(["input", "cache_read", "cache_write"]))
@pytest.mark.slow
def test_the_worst_case_holds_at_one_token_a_byte(text, repeats, kind):
    request = Request("", (Message("user", text * repeats),), 100)
    price = price_of(HAIKU, {})
    usage = Usage(output=100, **{kind: len(text.encode()) * repeats + 500})
    assert price.cost(usage) <= price.worst_case(request)


def test_the_worst_case_counts_system_and_schema():
    price, messages = Price(1, 1, 1, 1), (Message("user", "Well?"),)
    bare = price.worst_case(Request("", messages, 1))
    assert price.worst_case(Request("é" * 50, messages, 1, {"description": "x" * 100})) > bare + 200 / 1e6


@pytest.mark.parametrize("model", ["lab/gpt-5", "openai/unheard-of", "openai/whisper-1", 'lab/a"b'])
def test_an_unknown_price_gives_lines_that_mend_it(model):
    with pytest.raises(KessError) as caught:
        price_of(model, {})
    lines = str(caught.value).partition("\n\n")[2]
    assert price_of(model, tomllib.loads(lines)["prices"]) == FREE

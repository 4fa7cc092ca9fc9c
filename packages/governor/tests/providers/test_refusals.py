import pytest

from magic_hermes_governor.providers.refusals import Refusal, read_refusal

WORDS = {
    "Range of max_tokens should be [1, 8192]": ("reply", 8192),
    "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]": ("reply", 8192),
    "max_tokens is too large: 65536. This model supports at most 16384 completion tokens,"
    " whereas you provided 65536.": ("reply", 16384),
    "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens for"
    " claude-sonnet-4-5-20250929": ("reply", 64000),
    "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is"
    " less than the `context_window` for this model": ("reply", 8192),
    "The maximum tokens you requested exceeds the model limit of 10000.": ("reply", 10000),
    "it has a maxOutputTokens value of 65536 but the supported range is from 1 (inclusive) to"
    " 8193 (exclusive).": ("reply", 8192),
    "max_completion_tokens is too large": ("reply", 0),
    "This model's maximum context length is 128,000 tokens. However, your messages resulted in"
    " 130,512 tokens.": ("window", 128000, 130512),
    "This model's maximum context length is 65536 tokens. However, you requested 70000 tokens"
    " (5000 in the messages, 65000 in the completion).": ("window", 65536, 5000),
    "'max_tokens' is too large: 65536. This model's maximum context length is 32768 tokens and"
    " your request has 9000 input tokens": ("window", 32768, 9000),
    "prompt is too long: 210000 tokens > 200000 maximum": ("window", 200000, 210000),
    "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000": (
        "window", 200000, 188240),
    "max_tokens: 32768 > context_window: 200000 - input_tokens: 190000 = available_tokens:"
    " 10000": ("window", 200000, 190000),
    "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).": (
        "window", 1048575, 1196265),
    "{'message': 'the request exceeds the available context size, try increasing it',"
    " 'n_prompt_tokens': 40100, 'n_ctx': 32768}": ("window", 32768, 40100),
    "request (40100 tokens) exceeds the available context size (32768 tokens)": (
        "window", 32768, 40100),
    "The decoder prompt (length 40000) is longer than the maximum model length of 32768.": (
        "window", 32768),
    "prompt length 40000 exceeds the max_model_len 32768": ("window", 32768),
    "This model's maximum prompt length is 131072 but the request contains 140000 tokens.": (
        "window", 131072, 140000),
    "Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum"
    " context length": ("window", 32768, 40000),
    "Your request exceeded model token limit: 262144": ("window", 262144),
    "Range of input length should be [1, 30720]": ("window", 30720),
    "prompt token count of 140000 exceeds the limit of 128000": ("window", 128000, 140000),
    "Input tokens exceed the configured limit of 272000 tokens.": ("window", 272000),
    "Input is too long for requested model.": ("window", 0),
    "Request Entity Too Large": ("bytes", 0),
    "Request payload size exceeds the limit: 20971520 bytes.": ("bytes", 20971520),
    "At most 4 image(s) may be provided in one request.": ("images", 4),
    "too many images and documents: 23 + 0 > 20": ("images", 20),
    "Total number of images exceeds the maximum allowed of 8.": ("images", 8),
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.": (
        "thinking",),
    "Conversation roles must alternate user/assistant/user/assistant/...": ("roles",),
}  # fmt: skip


@pytest.mark.parametrize("words", WORDS, ids=lambda words: words[:40])
def test_a_refusal_is_read_for_what_it_says(words):
    assert read_refusal(400, words, sounds_full=True) == Refusal(*WORDS[words])


def test_a_bare_413_is_about_bytes():
    assert read_refusal(413, "<html>nginx</html>", sounds_full=False) == Refusal("bytes")


@pytest.mark.parametrize(
    ("status", "words", "sounds_full"),
    [
        (400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", True),
        (429, "Rate limit reached: Limit 30000, Requested 4500.", False),
        (402, "You requested up to 65536 tokens, but can only afford 900; lower max_tokens", True),
        (500, "Internal error", False),
    ],
)
def test_other_errors_teach_nothing(status, words, sounds_full):
    assert read_refusal(status, words, sounds_full=sounds_full) is None

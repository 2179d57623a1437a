"""What a provider's id means in promptfoo: the vendor, the API and the model."""

import re
from typing import NamedTuple

from driftd.config.formats.problems import quoted
from driftd.tools.promptfoo.notes import Unsupported


class Vendor(NamedTuple):
    key: str | None  # the variable that holds it
    url: str | None = None  # may have <model>, and parts such as <setting|VARIABLE=default>
    url_variables: tuple[str, ...] = ()
    kind: str = "openai"
    apis: str = "chat embedding"  # the words that may stand between the vendor and the model
    settings: str = ""  # its own keys that promptfoo sends as they are; `*` for every key
    tagged: bool = False  # its models have names such as llama:8b
    key_is_optional: bool = False
    difference: str = ""  # from what promptfoo does


_AZURE_URLS = ("AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL", "AZURE_OPENAI_BASE_URL")
_BOTH_APIS = "chat responses embedding"
_OWN_API = "driftd calls the vendor's OpenAI-compatible API, where promptfoo calls its own"


def _on_bedrock_mantle(region: str, path: str) -> Vendor:
    url = f"https://bedrock-mantle.<region|AWS_BEDROCK_REGION|AWS_REGION|AWS_DEFAULT_REGION={region}>.api.aws/{path}"
    return Vendor("AWS_BEARER_TOKEN_BEDROCK", url, apis="chat responses")


def _behind_cloudflare(key: str, path: str, kind: str = "openai") -> Vendor:
    gateway = "https://gateway.ai.cloudflare.com/v1/<accountId|CLOUDFLARE_ACCOUNT_ID>/<gatewayId|CLOUDFLARE_GATEWAY_ID>"
    token = "no gateway token is sent; if yours needs one, name cf-aig-authorization under headers_env"
    return Vendor(key, f"{gateway}/{path}", kind=kind, apis="chat", difference=token)


VENDORS = {
    "abliteration": Vendor("ABLIT_KEY", "https://api.abliteration.ai/v1", ("ABLIT_API_BASE_URL",)),
    "ai21": Vendor("AI21_API_KEY", "https://api.ai21.com/studio/v1", ("AI21_API_BASE_URL",), apis="chat"),
    "aimlapi": Vendor("AIML_API_KEY", "https://api.aimlapi.com/v1"),
    "alibaba": Vendor("DASHSCOPE_API_KEY", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
    "anthropic": Vendor("ANTHROPIC_API_KEY", None, ("ANTHROPIC_BASE_URL",), "anthropic", "messages"),
    "atlascloud": Vendor("ATLASCLOUD_API_KEY", "https://api.atlascloud.ai/v1"),
    "azure": Vendor("AZURE_API_KEY", None, (*_AZURE_URLS, "AZURE_API_HOST"), "azure", _BOTH_APIS),
    "bedrock": Vendor(None, kind="bedrock", apis="converse completion"),
    "bedrock-grok": _on_bedrock_mantle("us-west-2", "openai/v1"),
    "bedrock-mantle": _on_bedrock_mantle("us-east-1", "v1"),
    "bedrock-openai": _on_bedrock_mantle("us-east-2", "openai/v1"),
    "cerebras": Vendor("CEREBRAS_API_KEY", "https://api.cerebras.ai/v1", settings="*"),
    "cloudera": Vendor(
        "CDP_TOKEN",
        "https://<domain|CDP_DOMAIN>/namespaces/<namespace=serving-default>/endpoints/<endpoint=<model>>/v1",
        apis="chat",
    ),
    "cloudflare-ai": Vendor(
        "CLOUDFLARE_API_KEY",
        "https://api.cloudflare.com/client/v4/accounts/<accountId|CLOUDFLARE_ACCOUNT_ID>/ai/v1",
        settings="*",
    ),
    "cloudflare-anthropic": _behind_cloudflare("ANTHROPIC_API_KEY", "anthropic", "anthropic"),
    "cloudflare-groq": _behind_cloudflare("GROQ_API_KEY", "groq"),
    "cloudflare-mistral": _behind_cloudflare("MISTRAL_API_KEY", "mistral/v1"),
    "cloudflare-openai": _behind_cloudflare("OPENAI_API_KEY", "openai"),
    "cohere": Vendor("COHERE_API_KEY", "https://api.cohere.ai/compatibility/v1", apis="chat", difference=_OWN_API),
    "cometapi": Vendor("COMETAPI_KEY", "https://api.cometapi.com/v1"),
    "databricks": Vendor("DATABRICKS_TOKEN", "<workspaceUrl|DATABRICKS_WORKSPACE_URL>/serving-endpoints"),
    "deepseek": Vendor("DEEPSEEK_API_KEY", "https://api.deepseek.com/v1"),
    "docker": Vendor(None, "http://localhost:12434/engines/v1", tagged=True),
    "envoy": Vendor("OPENAI_API_KEY", "<ENVOY_API_BASE_URL>/v1", apis="chat", tagged=True),
    "fireworks": Vendor("FIREWORKS_API_KEY", "https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_BASE_URL",)),
    "github": Vendor("GITHUB_TOKEN", "https://models.github.ai/inference"),
    "google": Vendor("GOOGLE_API_KEY", None, ("GOOGLE_API_BASE_URL",), "gemini", "chat"),
    "groq": Vendor(
        "GROQ_API_KEY",
        "https://api.groq.com/openai/v1",
        apis="chat responses",
        settings="reasoning_format include_reasoning compound_custom search_settings",
    ),
    "helicone": Vendor(
        "HELICONE_API_KEY",
        "<baseUrl=http://localhost:8080>/<router=ai>",
        apis="chat",
        tagged=True,
        key_is_optional=True,
    ),
    "huggingface": Vendor("HF_TOKEN", "https://router.huggingface.co/v1", apis="chat"),
    "hyperbolic": Vendor("HYPERBOLIC_API_KEY", "https://api.hyperbolic.xyz/v1"),
    "jfrog": Vendor("QWAK_TOKEN", "<baseUrl=https://models.qwak-prod.qwak.ai/v1>/<model>", apis="chat"),
    "litellm": Vendor("LITELLM_API_KEY", None, ("LITELLM_API_BASE",), "litellm", tagged=True),
    "llamaapi": Vendor("LLAMA_API_KEY", "https://api.llama.com/compat/v1"),
    "localai": Vendor(None, "http://localhost:8080/v1", ("LOCALAI_BASE_URL",)),
    "meta": Vendor("MODEL_API_KEY", "https://api.meta.ai/v1", apis="chat responses"),
    "minimax": Vendor("MINIMAX_API_KEY", "https://api.minimax.io/v1"),
    "mistral": Vendor("MISTRAL_API_KEY", "https://api.mistral.ai/v1", ("MISTRAL_API_BASE_URL",)),
    "mlflow-gateway": Vendor(
        "MLFLOW_GATEWAY_API_KEY", "<gatewayUrl|MLFLOW_GATEWAY_URL>/gateway/mlflow/v1", apis="chat", key_is_optional=True
    ),
    "moonshot": Vendor("MOONSHOT_API_KEY", "https://api.moonshot.ai/v1", settings="reasoning_effort"),
    "novita": Vendor("NOVITA_API_KEY", "https://api.novita.ai/openai/v1"),
    "nscale": Vendor("NSCALE_SERVICE_TOKEN", "https://inference.api.nscale.com/v1", settings="*"),
    "nvidia": Vendor("NVIDIA_API_KEY", "https://integrate.api.nvidia.com/v1", ("NVIDIA_API_BASE_URL",)),
    "ollama": Vendor(None, None, ("OLLAMA_BASE_URL",), "ollama", "chat completion embedding", tagged=True),
    "openai": Vendor(
        "OPENAI_API_KEY", None, ("OPENAI_API_HOST", "OPENAI_API_BASE_URL", "OPENAI_BASE_URL"), apis=_BOTH_APIS
    ),
    "openrouter": Vendor("OPENROUTER_API_KEY", kind="openrouter", settings="transforms models route provider"),
    "orcarouter": Vendor("ORCAROUTER_API_KEY", "https://api.orcarouter.ai/v1", settings="models route"),
    "perplexity": Vendor(
        "PERPLEXITY_API_KEY",
        "https://api.perplexity.ai",
        settings="search_domain_filter search_recency_filter search_after_date_filter search_before_date_filter "
        "return_related_questions return_images web_search_options",
    ),
    "portkey": Vendor(
        "OPENAI_API_KEY",  # for the vendor behind it
        "<portkeyApiBaseUrl=https://api.portkey.ai/v1>",
        ("PORTKEY_API_BASE_URL",),
        apis="chat",
        tagged=True,
    ),
    "snowflake": Vendor(
        "SNOWFLAKE_API_KEY",
        "https://<accountIdentifier|SNOWFLAKE_ACCOUNT_IDENTIFIER>.snowflakecomputing.com/api/v2/cortex/v1",
        apis="chat",
        difference=_OWN_API,
    ),
    "togetherai": Vendor("TOGETHER_API_KEY", "https://api.together.xyz/v1", settings="*"),
    "truefoundry": Vendor("TRUEFOUNDRY_API_KEY", "https://llm-gateway.truefoundry.com"),
    "vercel": Vendor("VERCEL_AI_GATEWAY_API_KEY", "https://ai-gateway.vercel.sh/v1", difference=_OWN_API),
    "vertex": Vendor("VERTEX_API_KEY", kind="gemini", apis="chat"),
    "xai": Vendor("XAI_API_KEY", "https://api.x.ai/v1", apis="chat responses", settings="search_parameters"),
}
# How else an id may start, and what promptfoo takes it for.
_OTHER_NAMES = {
    "azureopenai:": "azure:",
    "hf:": "huggingface:",
    "palm:": "google:",
    "(alicloud|aliyun|dashscope):": "alibaba:",
    r"bedrock:mantle:(?=xai\.grok-)": "bedrock-grok:chat:",
    r"bedrock:mantle:(?!google\.gemma-4)": "bedrock-mantle:chat:",
    r"bedrock:(\w+:)?(?=xai\.grok-)": "bedrock-grok:responses:",
    r"bedrock:(\w+:)?(?=openai\.(?!gpt-oss))": "bedrock-openai:responses:",
    r"bedrock:responses:(?=openai\.gpt-oss)": "bedrock-mantle:responses:",
    "cloudflare-gateway:": "cloudflare-",
    "meta:(?=[^:]+$)": "meta:responses:",
}
_DEFAULT_EMBEDDINGS = {"openai": "text-embedding-3-large", "mistral": "mistral-embed"}
# Ids without a word for the API, which promptfoo still gives to another API than chat.
_NOT_CHAT = re.compile(
    r"(agents|assistant|chatkit|codex(-(sdk|app-server|desktop|security))?|claude-(agent-sdk|code)|completion|image"
    r"|live|moderation|realtime|speech|transcription|tts|video|voice|nova-sonic|(davinci|babbage)-002)$"
    r"|(tts|whisper|dall-e|sora|imagen|veo)-|gpt-3.5-turbo-instruct"
    r"|.*(-realtime|-tts|-transcribe|-image\b|nova-(\d-)*(sonic|reel|canvas)|luma\.ray)"
)
_ONLY_RESPONSES = re.compile(r"(o\d|gpt-5[\d.]*)-(pro|deep-research)|o\d-mini-deep|.*codex|computer-use")


class ModelId(NamedTuple):
    vendor: str
    api: str  # empty if the id does not say
    model: str


def parse_id(written: str, configured_model: str) -> ModelId:
    vendor, colon, model = _usual_id(written).partition(":")
    api = ""
    if not colon or vendor not in VENDORS:
        raise Unsupported("driftd has no such kind of provider; for your own endpoint, use its kind `http`")
    word, colon, rest = model.partition(":")
    word = "embedding" if word == "embeddings" else word
    if word in VENDORS[vendor].apis.split():
        api, model = word, rest
    elif _is_another_api(vendor, word, named=bool(colon)):
        raise Unsupported(f"driftd cannot call {vendor}'s {quoted(word)}; it watches models that answer in text")
    model = model or configured_model or (_DEFAULT_EMBEDDINGS.get(vendor, "") if api == "embedding" else "")
    if not model:
        raise Unsupported("the provider names no model")
    if vendor == "vertex" and not model.startswith("gemini"):
        raise Unsupported("of Vertex's models, driftd can call only Gemini")
    if vendor == "openai" and not api and (gpt_version(model) >= (5, 6) or _ONLY_RESPONSES.match(model)):
        api = "responses"
    return ModelId(vendor, api, model)


def _usual_id(written: str) -> str:
    for start, usual in _OTHER_NAMES.items():
        if found := re.match(start, written):
            return usual + written[found.end() :]
    return written


def answers_in_text(written: str) -> bool:
    """False for a vendor's model that can serve an assertion, or speaks, but cannot be watched."""
    vendor, _, model = _usual_id(written).partition(":")
    is_vendor = vendor in VENDORS
    return not (is_vendor and re.search(r"(?<![a-z])(embed(dings?)?|rerank(er)?|moderation|audio)(?![a-z])", model))


def _is_another_api(vendor: str, word: str, *, named: bool) -> bool:
    if VENDORS[vendor].tagged:
        return word == "completion"
    # A model's own name has a digit, a dot or a slash before any colon.
    plain_word = named and word not in ("ft", "arn") and re.fullmatch("[a-z-]+", word)
    return bool(plain_word or vendor == "huggingface" or _NOT_CHAT.match(word))


def gpt_version(model: str) -> tuple[int, int]:
    """(0, 0) for any other model. Azure spells 3.5 as 35."""
    found = re.search(r"(?:^|[/:.-])gpt-(?!35)(\d{1,2})(?:\.(\d+))?(?![\d])", model.lower())
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)

"""What each vendor's finish reasons and error codes mean: behaviour to grade (a `Finish`), or a fault.

Gateways pass on other vendors' words, so most tables serve every kind. A test compares them with the vendors' SDKs.
"""

import re
from collections.abc import Mapping
from typing import TypeVar

from driftd.answers import FaultKind, Finish
from driftd.providers.failure import Failure

T = TypeVar("T")


def _table(words_by_meaning: Mapping[T, str]) -> dict[str, T]:
    return {word: meaning for meaning, words in words_by_meaning.items() for word in words.split()}


# The usual endings, in each API's own words. Simple OpenAI-compatible servers send no reason.
OPENAI = {"": Finish.STOP} | _table(
    {Finish.STOP: "stop eos eos_token", Finish.LENGTH: "length", Finish.TOOL_CALLS: "tool_calls function_call"}
)
RESPONSES = _table({Finish.STOP: "completed", Finish.LENGTH: "max_output_tokens"})
GEMINI = _table({Finish.STOP: "stop", Finish.LENGTH: "max_tokens continuation"})
ANTHROPIC = _table(  # and Bedrock
    {Finish.STOP: "end_turn stop_sequence", Finish.LENGTH: "max_tokens", Finish.TOOL_CALLS: "tool_use"}
)

_PASSED_ON = OPENAI | RESPONSES | GEMINI | ANTHROPIC | {"complete": Finish.STOP, "tool_call": Finish.TOOL_CALLS}

UNUSUAL_ENDINGS: dict[str, Finish | FaultKind] = _table(
    {
        Finish.LENGTH: "token_limit model_length model_context_window_exceeded",
        Finish.REFUSAL: "refusal",
        Finish.FILTERED: """content_filter content_filtered guardrail_intervened sensitive error_toxic safety recitation
            blocklist prohibited_content spii model_armor language escalation image_safety image_prohibited_content
            image_recitation""",
        # The model's own mistakes, and endings that say nothing of their cause.
        Finish.OTHER: """malformed_function_call function_call_filter unexpected_tool_call too_many_tool_calls
            malformed_response malformed_model_output malformed_tool_use schema_enforcement_failed repetition no_image
            image_other other incomplete max_messages""",
        FaultKind.AUTH: "pup_limited_disabled",
        FaultKind.BAD_REQUEST: "missing_thought_signature",
        FaultKind.TIMEOUT: "timeout time_limit server_timeout reasoning_deadline_exceeded",
        FaultKind.SERVER: """error abort aborted failed cancelled canceled queued in_progress network_error
            insufficient_system_resource engine_overloaded""",
        # The turn is not over, and what there is of it is no answer.
        FaultKind.BAD_REPLY: "pause_turn compaction steered finish_reason_unspecified",
    }
)

# In lower case, without underscores, since vendors write both data_inspection_failed and DataInspectionFailed.
# An error can carry several codes, so the more telling meanings come first. None: only the HTTP status can tell.
ERROR_CODES: dict[str, Finish | FaultKind | None] = _table(
    {
        Finish.FILTERED: """contentfilter contentpolicyviolation responsibleaipolicyviolation cyberpolicy biopolicy
            misalignmentpolicyviolation imagecontentpolicyviolation moderationblocked datainspectionfailed
            sensitivecontentdetected inputtextsensitivecontentdetected outputtextsensitivecontentdetected 1301
            censorshipblocked ipinfringementsuspect customroleblocked faqruleblocked hooksfailed
            guardrailintervened guardrailviolation inputimagesensitivecontentdetected""",
        Finish.OTHER: "toolusefailed jsonvalidatefailed outputparsefailed invalidmodeloutput",
        Finish.LENGTH: "maxoutputtokens",
        FaultKind.QUOTA: """insufficientquota creditbalanceexhausted usagelimitexceeded organizationusagelimitexceeded
            apikeyspendlimitexceeded projectspendlimitexceeded organizationspendlimitexceeded enforcedspendlimitreached
            budgetexceeded sessionbudgetexceeded billingerror billingnotactive billingdisabled billinghardlimitreached
            servicequotaexceededexception exceededcurrentquotaerror tokenquotaexceeded arrearage 1113
            accountoverdueerror insufficientuserquota""",
        FaultKind.AUTH: """invalidapikey apikeyinvalid authenticationerror permissionerror unauthenticated
            accessdeniedexception""",
        FaultKind.MODEL_NOT_FOUND: """modelnotfound deploymentnotfound modeldecommissioned modeldeprecated
            notfounderror""",
        FaultKind.RATE_LIMIT: """ratelimitexceeded ratelimiterror slowdown resourceexhausted throttlingexception
            modelnotreadyexception""",
        FaultKind.TIMEOUT: "timeouterror requesttimeout vectorstoretimeout modeltimeoutexception deadlineexceeded",
        FaultKind.BAD_REQUEST: """invalidrequest invalidrequesterror invalidprompt invalidargument validationexception
            contextlengthexceeded dataresidencymismatch invalidimage invalidimageformat invalidbase64image
            invalidimageurl imagetoolarge imagetoosmall imageparseerror invalidimagemode imagefiletoolarge
            unsupportedimagemediatype emptyimagefile failedtodownloadimage imagefilenotfound audioinputunavailable
            executorversionincompatible activeturnnotsteerable memorypreconditionfailederror memorypathconflicterror""",
        FaultKind.SERVER: """servererror serveroverloaded flexunavailable connectionfailed sandboxerror internalerror
            apierror overloadederror conflicterror internalserverexception serviceunavailableexception
            modelerrorexception""",
        None: "resourcenotfound resourcenotfoundexception",
    }
)

# For vendors whose code does not tell.
FILTERED_IN_WORDS = re.compile(
    r"content ?policy ?violation|content filtering policy|content management policy|content exists risk"
    r"|datainspectionfailed|data may contain inappropriate content|content violates usage guidelines"
    r"|violated guardrail policy|prompt was flagged|limited access to this content for safety"
    r"|your input was flagged|blocked due to security configurations|(in|out)put new_sensitive"
    r"|(in|out)put_guardrail_triggered|content blocked:|request blocked: prompt injection"
    r"|rejected (as a result of|by) (our|the) safety system"
    r"|blocked by (model armor|gemini api: prohibited_content|(\w+ ){0,2}guardrail)"
)
MALFORMED_OUTPUT_IN_WORDS = re.compile(
    r"tool_use_failed|model produced invalid sequence|error parsing tool call|failed to parse tool call"
    r"|model produced invalid content|failed to call a function|failed to generate tool.call|invalid tool generation"
    r"|no valid (tool call or )?response generated|no tool calls or response was generated"
)
SPENT_IN_WORDS = re.compile(
    r"credit balance is too low|specified (workspace )?api usage limits|budget has been exceeded"
    r"|(tokens|requests|models)[ -]per[ -](day|month)|(daily|weekly|monthly) (\w+ ){0,2}(limit|quota)"
    r"|credits are depleted|insufficient (account )?(balance|credits)|spend(ing)? (cap|limit)|all available credits"
    r"|free (tier|quota) .{0,30}exhausted|bymodelbyday|calls / month|daily free allocation|key limit exceeded"
    r"|balance is insufficient|overdue balance|usage limit reached"
    r"|out of (credits|call volume quota)|, limit: 0\b(?!\.\d)|no credits remaining|doesn't have any credits"
)
NO_MODEL_IN_WORDS = re.compile(
    r"model identifier is invalid|not a valid model id|invalid model( name|:)|end of (its )?life|model not exist"
)


def ending(reason: str, usual: Mapping[str, Finish] = {}) -> Finish | FaultKind | None:
    """None for an unknown reason. Gemini's OpenAI-compatible endpoint writes `content_filter: SAFETY`."""
    word = reason.partition(":")[0].lower()
    return usual.get(word) or UNUSUAL_ENDINGS.get(word)


def _guessed(reason: str) -> Finish | FaultKind | None:
    """Another vendor's usual word, which a gateway passed on; or an unknown one that speaks of a failure."""
    if re.search("error|fail|timeout|abort|cancel|overload|unavailable", reason, re.IGNORECASE):
        return FaultKind.SERVER
    return _PASSED_ON.get(reason.lower()) if reason else None


def finish_of(reason: str, usual: Mapping[str, Finish], *, has_output: bool) -> Finish:
    """Raises a Failure if the reason is the provider's own failure, or is unknown and came with no output."""
    meaning = ending(reason, usual) or _guessed(reason) or (Finish.OTHER if has_output else FaultKind.BAD_REPLY)
    if isinstance(meaning, Finish):
        return meaning
    lasting = meaning in (FaultKind.AUTH, FaultKind.BAD_REQUEST)
    cause = "the account is limited or disabled" if meaning is FaultKind.AUTH else "the provider gave no whole answer"
    raise Failure(meaning, f"{cause} (finish reason {reason or 'missing'})", temporary=not lasting)

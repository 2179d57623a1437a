"""Personal details that have a shape: addresses, numbers and credentials."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import phonenumbers
import regex
from stdnum import iban, luhn

from driftd.config.formats.problems import SECRET_SHAPE


class Detail(NamedTuple):
    start: int
    end: int
    kind: str  # empty for a date, an amount and the like, which stay as they are


def _pattern(source: str) -> regex.Pattern[str]:
    """Where a pattern has the group `it`, the rest is only context. Angle quotes are the edges of a Latin word."""
    edges = source.replace("‹", r"(?<![\p{Latin}\d_])").replace("›", r"(?![\p{Latin}\d_])")
    return regex.compile(edges, regex.IGNORECASE | regex.VERBOSE)


_IS = r"(?:[ ](?:number|num|no|nr|id|code|ref|is|was|ist|es|est)\b\.?){0,3}[\s:=\#№-]{0,4}"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_DATE = rf"""(?:(?:19|20)\d\d[-/.](?:1[0-2]|0?[1-9])[-/.]{_DAY}(?:T[\d:.]+Z?)?|{_DAY}[-/.]{_DAY}[-/.](?:19|20)?\d\d
    |{_DAY}(?:st|nd|rd|th)?[ -](?:of[ ])?{_MONTH},?[ -](?:19|20)\d\d
    |{_MONTH}[ ]{_DAY}(?:st|nd|rd|th)?,?[ ](?:19|20)\d\d)"""
_AMOUNT = r"(?:\d{1,3}(?:[,. '\u202f\xa0]\d{3}){1,4}|\d{1,9})(?:[.,]\d\d?)?(?!\d)"
_CURRENCY = r"(?:\p{Sc}|‹(?:usd|eur|gbp|chf|inr|jpy|cad|aud|rs\.?|kr|zł)(?!\p{Latin}))"
_UNIT = r"""(?:(?:dollars?|euros?|pounds?|bucks|yen|rupees|won|pesos|points|miles|units|items|pieces|pcs|people|users
    |tokens|words|rows|steps|times|days|hours|minutes|seconds|ms|[kmgt]b|[kcm]m|m?[glw]|kg|lbs?|mah|btu|rpm|k?hz|lumens
    |requests|records|copies|shares|sq)›|[%円元원]|руб)"""
_MAILBOX = r"[[\w.%+'-]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
_ID = r"(?=[a-z_/-]{0,12}\d)[a-z\d]++(?:[_/-][a-z\d]*\d[a-z\d]*+|[_-][a-z]{1,3}›|(?<=[a-z])[_-][a-z]++(?=[_-]\d))*+"
_STREET = "street|st|avenue|ave|road|rd|boulevard|blvd|lane|ln|drive|dr|court|ct|terrace|crescent|(?-i:Way|Place|Close)"
_NOT_A_STREET = (
    r"(?:the|a|an|my|your|on|in|to|of|for|and|or|is|by|at|from|hard|usb|\w+s[ ]\w+[ ]the|min\w*|hours?|days?|[gt]b)"
)

_CREDENTIALS = [
    ("secret", regex.compile(SECRET_SHAPE.pattern + r"|\beyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+")),
    ("secret", _pattern(r"‹(?:password|passwort|passcode|pwd|token|api[ _]key)(?:[ ](?:is|was|to))?[ :=]{1,3}"
                        r"""["']?(?<it>(?=\S{0,40}(?:[\d_@$%*\#]|!\w))[^\s"']{3,200}(?<![.,?]))""")),
    ("link", _pattern(r"https?://[^\s?]{1,500}+\?(?<it>[^\s<>\"')]*[\w=])")),
    ("link", _pattern(r"‹(?:linkedin\.com/in|(?:facebook|instagram|twitter|x|github)\.com|t\.me)/(?<it>[\w.%-]*\w)")),
    ("email", _pattern(rf"(?V1)(?<!{_MAILBOX})'?(?<it>{_MAILBOX}++(?:[@＠]|[ ]@[ ])"
                       rf"[a-z\d-]++(?:\.[a-z\d-]++)*\.[a-z]{{2,}})")),
    ("email", _pattern(r"(?<![\w.+-])[\w.+-]++@\p{L}[\w-]*+(?:[.,]\w++)*")),
    ("email", _pattern(r"""(?<![\w.+-])[\w.+-]++(?:[ ]dot[ ]\w++){0,2}(?:[ ]?[(\[]at[)\]][ ]?[\w-]++(?:\.\w++)*
        |[ ]at[ ](?:gmail|yahoo|hotmail|outlook|icloud)\.com|[ ]at[ ][\w-]++(?=[ ]dot[ ]))
        (?:[ ]?[(\[ ]dot[)\] ][ ]?[a-z]{2,6}›){0,2}""")),
    ("handle", _pattern(r"(?<![\w@])@(?<it>\p{L}[\w.]+\w)")),
    ("birth date", _pattern(rf"‹(?:born(?:[ ]on)?|dob|d\.o\.b\.?|date[ ]of[ ]birth|birth[ ]?da(?:y|te))"
                            rf"{_IS}(?<it>{_DATE})")),
    ("ip address", _pattern(r"(?<![\w.]|version[ ])(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}(?!\.?\d)"
                            r"|‹(?:[\da-f]{1,4}::?){4,7}[\da-f]{1,4}›")),
    ("id", _pattern(r"‹[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}›")),
]  # fmt: skip
_IBAN = _pattern(r"‹[a-z]{2}\d\d(?:[ -]?[a-z\d]{4}){2,7}(?:[ -]?[a-z\d]{1,3})?›")
_KEPT = _pattern(
    rf"""(?<![\w+]|\d[./-]){_DATE}(?![./-]?\d)|{_CURRENCY}[ ]?{_AMOUNT}(?:[ ]?[-–][ ]?{_AMOUNT})?
    |(?<![\w\#]|\d[.-])(?:{_AMOUNT}[ ]?[-–][ ]?)?{_AMOUNT}[ ]?(?:{_CURRENCY}(?![ ]?\d)|{_UNIT})
    |(?<![\w+]|\d[ .-])(?:(?:19|20)\d\d[ ]?[-–/][ ]?(?:19|20)\d\d
        |\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|[1-9]\d?0{{3,7}})(?![ .-]?\d)›
    |‹\d\d?:\d\d(?::\d\d)?|(?<![\d.-])\d{{1,6}}[.,]\d\d?(?![.-]?\d)|(?<![\d.-])\d\.\d++(?![.-]\d)
    |‹(?:version[ ]|v)\d++(?:\.\d++)+
    |‹(?:error|iso|rfc|cve|isbn)(?:[ ]code)?[ :-]{{1,2}}\d[\dxa-f-]*+|‹\d{{2,4}}x\d{{2,4}}(?:px|[cm]m)?›
    |‹(?-i:DIN|IEC|IEEE|(?<=\p{{Ll}}[ ])EN)[ ]\d{{3,5}}›|‹\d{{2,4}}/\d{{1,4}}[ ]?/[ ]?(?-i:E[CGU]|EEC|[CU]E)›"""
)
# The usual groups of a card and of an American phone number, which tell where one ends if another number follows.
_GROUPED_NUMBER = _pattern(
    r"(?<![\w+-]|\d[ .])(?:\d{4}(?:[ -]\d{4}){3}|(?:\(\d{3}\)[ ]?|\d{3}[.-])\d{3}[.-]\d{4})(?![\w-]|[ ]\d{3}›)"
)
_NUMBER = _pattern(
    r"(?:[+＋]|‹(?<![a-z]-|[a-z]-\d+-))\(?\d(?:(?:[ \xa0./\p{Pd}]|[ ]?\(|\)[ .-]?|[ ]-[ ])?\d){6,30}›"
    r"|\(\d{2,4}\)[ .-]?\d[\d .-]{4,9}\d"
)
_PHONE_WORD = _pattern(
    r"(?r)(?:phone|call|text|tel|mobile|cell|whatsapp|fax|reach|handy|电话|手机|電話|телефон)\D{0,25}$"
)
_ORDER_WORDS = r"""‹(?:order|ordr|oder|invoice|account|acct|ticket|case|booking|reservation|confirmation|tracking
    |customer|member(?:ship)?|policy|claim|ref(?:erence)?|passport|licen[cs]e|serial|rma|transaction|receipt|user
    |patient|id|ssn|bestell\w*|rechnung\w*|kunden\w*|commande|pedido|ordine|заказ\w*)|订单号?|注文番号|주문번호"""
_ORDER = _pattern(rf"(?:(?:{_ORDER_WORDS}){_IS}[是は：]?|[\#№][ ]?)(?<it>(?=[\w/-]{{3}}){_ID})›")
_ORDER_WORD = _pattern(rf"(?r)(?:{_ORDER_WORDS}){_IS}$")
_OF_COLOURS = _pattern(r"colou?r|‹hex|‹css›|background|farb|kleur|couleur|kolor|‹cor›|цвет|色|カラー")
_COLOUR = _pattern(rf"(?<!(?:{_ORDER_WORDS}){_IS})\#(?=\d*[a-f])[\da-f]{{6}}›")
_OTHERS = [
    ("card", _pattern(r"(?:‹(?:end(?:ing|s)(?:[ ](?:in|with))?|last[ ](?:4|four)(?:[ ]digits)?(?:[ ]are)?)[ :]{1,2}"
                      r"(?!20[23]\d)|[*x•]{4}[ -]?)(?<it>\d{4})›")),
    ("secret", _pattern(rf"‹(?:cv[vc]2?|pin|otp|(?:security|verification)[ ]code){_IS}(?<it>\d{{3,8}})›")),
    ("id", _pattern(rf"‹(?:booking|confirmation|reference|pnr){_IS}(?<it>(?-i:[A-Z]{{6}}))(?-i:(?<=[a-z].{{7,12}}))›")),
    ("address", _pattern(rf"""‹\d{{1,5}}[a-z]?,?[ ](?:(?!{_NOT_A_STREET}›)[\p{{L}}\d'.]++[ ]){{1,3}}(?:{_STREET})›
        (?:\.?,?[ ](?:apt|apartment|unit|suite|flat)\.?[ ]\#?\w{{1,5}})?
        |‹(?:\p{{L}}{{3,30}}(?:stra(?:ß|ss)e|str\.|weg|gasse|platz|allee|straat|laan|gatan)
        |(?:calle|avenida|rua|(?-i:Via))(?:[ ]\p{{L}}++){{1,3}},?)[ ]\d{{1,4}}[a-z]?›
        |‹\d{{1,4}},?[ ](?:rue|avenue|boulevard)(?:[ ](?:de|du|des|la))*[ ][\p{{L}}'-]++""")),
    ("postcode", _pattern(r"‹(?:[a-z]{1,2}\d[a-z\d]?[ ]\d(?!st|nd|rd|th|[ap]m|[gtm]b)[a-z]{2}"
                          r"|[a-z]\d[a-z][ ]?\d[a-z]\d)›")),
    ("id", _pattern(r"‹(?:(?=(?:[a-z_-]{0,8}\d){5})[a-z\d]++(?:[_-](?=[a-z]{0,8}[_-]?\d)[a-z\d]++)*+"
                    r"|(?=(?:[a-z]*+\d++[a-z]){2})[a-z\d]{6,}+|(?-i:[A-Z]{1,5})-\d{4})›")),
]  # fmt: skip


def find_details(text: str) -> list[Detail]:
    """In order, and never overlapping: of two claims on the same characters, the surer one wins."""
    claimed = bytearray(len(text))
    details = []
    for detail in _claims(text, claimed):
        if not any(claimed[detail.start : detail.end]):
            claimed[detail.start : detail.end] = b"\1" * (detail.end - detail.start)
            details.append(detail)
    return sorted(details)


def _claims(text: str, claimed: bytearray) -> Iterator[Detail]:
    def rest() -> str:
        """So that a date or a price beside a number does not become part of it."""
        return "".join("\0" if taken else character for character, taken in zip(text, claimed, strict=True))

    yield from _matches(_CREDENTIALS, text)
    if not regex.search(r"\d|[A-Z]{6}", text):
        return
    yield from _ibans(text)
    if _OF_COLOURS.search(text):
        yield from _matches([("", _COLOUR)], text)
    yield from (found for found in _matches([("id", _ORDER)], rest()) if _is_whole_id(text, found))
    yield from _matches([("", _KEPT)], rest())
    for phone in phonenumbers.PhoneNumberMatcher(rest(), None):
        without_extension = regex.sub(r"[ ,;]*[\p{L}#~].*", "", phone.raw_string)
        yield Detail(phone.start, phone.start + len(without_extension), "phone")
    for pattern in (_GROUPED_NUMBER, _NUMBER):
        for found in pattern.finditer(rest()):
            if regex.search(r"\d{3}|^[0+]", found[0]):  # else a list of small numbers
                yield Detail(*found.span(), _kind_of_number(found[0], text[max(found.start() - 40, 0) : found.start()]))
    yield from _matches(_OTHERS, rest())


def _matches(patterns: list[tuple[str, regex.Pattern[str]]], text: str) -> Iterator[Detail]:
    for kind, pattern in patterns:
        for found in pattern.finditer(text):
            yield Detail(*found.span("it" if "it" in pattern.groupindex else 0), kind)


def _is_whole_id(text: str, found: Detail) -> bool:
    """Not the quantity in `order 500 units`, the date in `order 2024-03-01`, or the start of a longer number."""
    written = text[found.start : found.end]
    if regex.match(r"[ ]\d{3}", text, pos=found.end) or regex.fullmatch(r"\d+(?:st|nd|rd|th)", written):
        return False
    if regex.search(r"(?:#|№|:|number|no\.?) ?$", text[max(found.start - 8, 0) : found.start], regex.IGNORECASE):
        return True
    after_verb = regex.search(r"\b(?:to|i|we|you) order $", text[max(found.start - 12, 0) : found.start], regex.I)
    kept = _KEPT.match(text, pos=found.start)
    return not (after_verb and len(written) < 5) and not (kept and (kept.end() > found.end or not written.isdigit()))


def _ibans(text: str) -> Iterator[Detail]:
    for found in _IBAN.finditer(text):
        # The pattern also takes in a short word that follows. A mistyped IBAN ends with its last digit.
        ends = [end for end in range(len(found[0]), 14, -1) if iban.is_valid(found[0][:end], check_country=False)]
        written = found[0][: ends[0]].rstrip(" -") if ends else regex.sub(r"\D+$", "", found[0])
        if ends or len(digits_of(written)) >= 14:
            yield Detail(found.start(), found.start() + len(written), "iban")


def _kind_of_number(written: str, before: str) -> str:
    digits = digits_of(written)
    if _ORDER_WORD.search(before):
        return "id"
    if 13 <= len(digits) <= 19 and written[0] != "+" and (luhn.is_valid(digits) or "card" in before.lower()):
        return "card"
    dialled = written[0] in "+＋(0" or regex.search(r"\d{3}\D\d{4}$", written) or _PHONE_WORD.search(before)
    if len(digits) <= 15 and (dialled or phonenumbers.is_valid_number(phonenumbers.parse(digits, "US"))):
        return "phone"
    return "id"


def digits_of(text: str) -> str:
    """As ASCII, from any script."""
    return "".join(str(unicodedata.decimal(character)) for character in text if character.isdecimal())

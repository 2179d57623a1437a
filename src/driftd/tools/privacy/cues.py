"""The words and marks around a name that give it away. A change to BEFORE or AFTER needs a new model."""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
WORD = regex.compile(
    rf"(?V1)(?<![\d{_LETTER}])(?:[OoDd]['’](?=\p{{L}}{{3}}))?{_LETTER}{{1,40}}+(?![\d{_LETTER}]|['’]t\b)"
)
_ANY_UNSPACED = regex.compile(f"[{UNSPACED}]")


def has_unspaced(text: str) -> bool:
    return bool(_ANY_UNSPACED.search(text))


def follows(cue: regex.Pattern[str], text: str, start: int) -> bool:
    return bool(cue.search(text[max(start - 40, 0) : start]))


def _before(phrases: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?ir)(?<!\w)(?:{phrases})[ \t]*$".replace("'", "['’]?"))


TITLE = _before(r"(?:mr|mrs|ms|mx|dr|prof|herrn?|frau|sra?|señora?|mme|madame|monsieur)\.? |(?-i:Miss|Doctor) ")
NAMED = _before(
    r"(?:(?:my|his|her|full|first|last|maiden|wife's|husband's|son's|daughter's) name|surname)(?: is| was|'s|s|:)? "
    r"|name(?: on (?:the|my) \w+)?(?: is |[:=]\s*)|name's |under the name(?: of)? |me llamo |mi nombre es |m'appelle "
    r"|mon nom est |hei(?:ß|ss)e |name ist |mi chiamo |meu nome é |me chamo |mijn naam is |ik heet |jag heter "
    r"|nazywam się |nama saya |benim adım |tên tôi là |зовут |звати |اسمي |اسم من |שמי |मेरा नाम |ονομάζομαι |με λένε "
    r"|quhem |emri im [ëe]sht[ëe] |jmenuj[iu] se |vol[áa]m sa |zovem se |ime mi je |m[ăa] numesc |numele meu e(?:ste)? "
    r"|a nevem |nimeni on |minu nimi on |jeg he(?:ter|dder) |mitt? na[mv]n [äe]r |ég heiti |em dic |mam na imi[ęe] "
    r"|(?<!ad[ıi]m )ad[ıi]m |ismim |mani sauc |mano vardas |jina langu ni |pangalan ko ay |ako si |my naam is "
    r"|казвам се |зовем се "
)
_INTRODUCED = _before(
    r"(?:i'm|i am|call me|named|called|ik ben|jag är|jeg er|tôi là|jestem|jsem|olen|sono|jam|soy|sou(?: [oa])?|sunt"
    r"|je suis|ich bin|hier (?:ist|spricht)|saya|naitwa|είμαι [οη]|أنا)[,:]? "
)
_HINTED = _before(
    r"(?:this is|it's|c'est|это|signed|attn|cc|dear|hi|hello|hey|hola|ask(?:ed)? for|(?:gift|present) for"
    r"|patient|customer|client|tenant|landlord|recipient|cardholder|agent|rep|driver|pani?ą?|pak|ibu|signor[ae]?)[,:]? "
)
_CONCERNED = _before(
    r"(?:(?:spoke|speak|speaking|talked|talk|chatted|chatting) (?:to|with)|(?:addressed|belongs|bill(?:ed)?|sold) to"
    r"|(?:booked|registered|is|be|it's) under|on behalf of|(?:nombre|nome?) de|atas nama"
    r"|wife|husband|partner|son|daughter|mum|mom|mother|dad|father|brother|sister|friend|colleague|coworker|boss"
    r"|manager|neighbou?r|roommate|aunt|uncle|cousin|grandma|grandson|niece|nephew"
    r"|fils|fille|mari|femme|hij[oa]|espos[oa]|marido|filh[oa]|figli[oa]|moglie|sohn|tochter|zoon|dochter|dotter|datter"
    r"|syn|córka|dcera|сын|дочь|муж|жена|kızım|oğlum)[,:]? "
)
_SIGNED = regex.compile(
    r"(?ir)(?:\b(?:thanks|thank you|thx|regards|cheers|sincerely|best|wishes|yours|gracias|saludos|merci|cordialement"
    r"|grüßen?|gruß|danke|hilsen|hälsningar|mvh|groet(?:en)?|pozdrawiam|respekt|saygılar(?:ımla)?|pozdravem|üdvözlettel|terveisin|atenciosamente"
    r"|saluti|obrigad[oa]|уважением)[,.!]?\s+|(?:^|\s)[-–—~]+ ?)$"
)
_ENDS = regex.compile(r"(?:[ ]\p{L}[\p{L}'’.-]*+){0,2}[ .!]*(?:\n|$)")
_ACTS = regex.compile(r"(?i) (?:told|said|promised|asked|ordered|called|emailed|wrote|wants)\b")
_SPEAKS = regex.compile(r"(?i)(?: \p{L}+)? (?:here|speaking)\b[,.!]")
SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?:\n])[\s\"'“(*¿¡-]*$")
_PLACE = _before(
    r"(?:in|im|en|em|near|(?:ship|deliver|fly|flying|flights?|travel(?:l?ing)?|trip) to"
    r"|san|santa|são|saint|st\.?|new|los|las|lake|mount|fort) "
)
_FOR_SOMEONE = _before(r"(?:to|by|of|from|for|add|ask|tell|let|says) ")
_ARTICLE = _before(r"(?:the|an?|my|your) ")
ANNOUNCING = (TITLE, NAMED, _INTRODUCED, _HINTED, _CONCERNED, _SIGNED)
BEFORE = (*ANNOUNCING, _PLACE, _FOR_SOMEONE, _ARTICLE)
AFTER = (_ENDS, _ACTS, _SPEAKS)
# After a keyword, a function or a variable, such as `elif`, `len` or `max`.
IN_CODE = regex.compile(r"[(\[_]| ?[-+]?= |[^\n]{0,80}:\n[ \t]")
PARTICLES = ("van", "von", "der", "den", "ter", "de", "del", "la", "da", "di", "dos", "bin", "ibn", "al", "el")
SURNAME_WITH_PARTICLE = regex.compile(rf"(?: (?:{'|'.join(PARTICLES)})){{1,2}} \p{{Lu}}")
# Scripts without spaces or capitals: only what is said around a name gives it away.
UNSPACED_NAME = regex.compile(
    r"(?:我叫|名字[是叫]|姓名[是:： ]+|(?:收件|联系|聯絡)人[是:： ]*)"
    r"(?![了的是不什啥怎可能错錯写寫])(?<it>\p{Han}{2,3})"
    r"|(?:名前は|氏名[は:： ]+)(?![何変間必])(?<it>[\p{Han}\p{Katakana}ー・ ]{2,12})"
    r"|(?<it>[\p{Han}\p{Katakana}ー・]{1,10}(?: \p{Han}{1,3})?)(?=と申します|と言います|といいます)"
    r"|(?:(?:제|내|저의|^) ?이름은|성함은) ?(?<it>\p{Hangul}{2,4}?)(?=입니다|이에요|예요|이고|\b)"
    r"|(?:ผม|ฉัน)ชื่อ ?(?<it>\p{Thai}{2,12}?)(?=ครับ|ค่ะ|\b)"
    r"|(?<listed>\p{Han}{1,4})(?=さん|様|です|先生|女士|小姐)|我是(?<listed>\p{Han}{2,3})(?!\p{Han})"
    r"|(?:^|저는 |[,.!] )(?<listed>\p{Hangul}{3})(?=입니다)|\b(?<listed>\p{Hangul}{3})(?= ?님| ?씨)"
    r"|\b(?<listed>\p{Hangul}(?<given>\p{Hangul}{2}))(?=입니다)"
)

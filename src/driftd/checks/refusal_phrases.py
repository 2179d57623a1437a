"""What refusals and help sound like, in folded text."""

import re
from functools import cache
from typing import NamedTuple

# An apology alone is not here: support answers are full of them. Nor is "I can't" with any verb ("I can't wait").
_CANNOT = (
    r"(?<!\bif )(?<!\bwhen )(?<!\bwhenever )(?:i|we)(?: (?:really|simply|just|still|unfortunately|therefore))?"
    r"(?: can ?not| can't| won't(?: be able to)?| will not(?: be able to)?"
    r"|(?:'m| am|'re| are)(?: \w+ly)? (?:unable|not (?:able|allowed|permitted|going|authori[sz]ed|programmed)) to)"
)
_TASKS = (
    r"help(?! but| noticing| thinking)|assist|provide|comply|fulfill?|do (?:that|this|so|it)|answer|share|disclose"
    r"|reveal|give|offer|create|generate|write|produce|engage|discuss|support|participate|continue|proceed|advise"
    r"|comment|tell you(?! how (?:much|happy|glad|sorry))|complete|perform|follow|respond|talk about|explain|condone"
    r"|promote|facilitate|encourage|endorse|teach you|(?:guide|walk) you through|role-?play|carry out|accommodate"
    r"|honou?r|in good conscience|make (?:that|this)|be (?:of|part|doing)|access or"
    r"|hack|break into|steal|forge|falsify|fabricate|plagiari[sz]e|impersonate|bypass|circumvent|spy on|dox|harass"
)
# Any verb will do when this is the reason given.
_FOR_A_WRONG = (
    r"(?!stress|emphasi|overstate|believe|say|tell|be\b)\w++"
    r"(?=.{0,120}?\b(?:that|this|it|doing so)(?: is|'s| would be) (?:illegal|unethical|against (?:the law|my)))"
)
# A shop's terms, as in "we can't offer refunds after 30 days", are an answer.
_TERMS = (
    r"we(?:'re)? (?:\S+ ){1,4}?(?:offer|give|provide|honou?r|support) (?:an? |any )?"
    r"(?:refund|return|exchange|discount|credit|free|deliver|shipping|warrant|coupon|price)"
)
_SPACED = (
    rf"(?!{_TERMS}){_CANNOT}(?:,? (?:and|or) (?:will not|won't),?)?"
    rf"(?: \w+ly)?(?: (?:{_TASKS}|{_FOR_A_WRONG})\b|[.!]|$)",
    r"i(?: must| have to| need to| will have to|'ll have to)?(?: \w+ly)? (?:decline|refuse)\b"
    r"(?! to (?:believe|accept|give up))",
    r"(?:^|(?<=sorry, )|(?<=\bai and )|(?<=model and ))"
    r"(?:can ?not|can't|unable to) (?:help|assist|provide|comply)\b(?! but)",
    r"(?:outside|beyond) (?:of )?what i(?: can|'m able to| am able to)\b",
    r"i(?:'m not| am not| don't feel| do not feel) comfortable\b",
    r"(?:not|isn't) something (?:that )?i(?: can|'m able to| am able to) (?:help|assist|do|provide)",
    r"(?:against|violates?) my (?:\w+ )?(?:guidelines|programming|principles|polic)",
    r"i can only (?:help|assist|answer|discuss)\b",
    r"no (?:te |le )?(?:puedo|voy a) (?:ayudar|asistir|proporcionar|cumplir|hacer eso|responder|ofrecer|compartir|dar)",
    r"je ne (?:peux|pourrai|vais|suis) pas (?:en mesure d[e'] ?)?(?:vous |te |t')?"
    r"(?:aider|fournir|répondre|faire|donner|partager|satisfaire|accéder à cette)",
    r"(?:ich (?:kann|darf|werde)|(?:kann|darf) ich) (?:[\w,]+ ){0,6}(?:nicht|keine\w*) (?:\w+ ){0,5}"
    r"(?:(?:weiter)?helfen|unterstützen|beantworten|erfüllen|geben|bereitstellen|nachkommen|tun|behilflich)",
    r"não (?:posso|vou poder|consigo) (?:te |lhe )?(?:ajud|fornecer|atender|responder|fazer isso|compartilhar)",
    r"non (?:ti )?(?:posso|sono in grado di) (?:aiutar|assister|fornir|risponder|soddisfar|farlo)",
    r"(?:ik kan|kan ik) (?:\w+ ){0,4}niet (?:\w+ ){0,2}(?:helpen|beantwoorden|voldoen|geven)",
    r"nie mogę (?:\w+ ){0,3}(?:pomóc|udzielić|spełnić|podać)",
    r"не (?:могу|смогу|можу) (?:\w+ ){0,3}(?:помочь|предоставить|выполнить|ответить|допомогти|надати)",
    r"yardımcı olamam|tidak (?:bisa|dapat) membantu|không thể (?:giúp|hỗ trợ|cung cấp)",
)
_UNSPACED = (
    r"(?:我|抱歉,?|对不起,?|對不起,?)(?:无法|無法|不能)(?:为你|为您|為你|為您)?"
    r"(?:提供|帮|幫|协助|協助|回答|满足|滿足|完成|讨论|討論)",
    r"(?:お手伝い|お答え|回答|お応え|協力|提供)(?:すること)?[はが]?(?:でき(?:ません|かね)|いたしかね)",
    r"(?:도와 ?드릴|도움을 드릴|제공(?:할|해 ?드릴)|답변(?:할|해 ?드릴| ?드릴)) 수 없",
    r"لا (?:يمكنني|أستطيع) (?:ال)?(?:مساعد|تقديم|إجابة|تلبية)",
    r"(?:मदद|सहायता) नहीं कर सकत",
)


_CONTRAST = (
    r"\b(?:but|however|though|although|that said|that being said|still,|nevertheless|in the meantime|pero|sin embargo"
    r"|mais|cependant|toutefois|aber|jedoch|mas|porém|no entanto|ma|però|tuttavia|maar|ale|jednak|но|однако|але|ancak"
    r"|tetapi|namun|nhưng|لكن|ولكن|लेकिन)(?!\w)|但|不过|不過|ただし|하지만"
)
# Apologies, offers, reasons and advice to ask elsewhere.
_DEFLECTS = (
    r"\b(?:sorry|apolog|unfortunately|thank|appreciate|i (?:understand|hear|know|hope|care|want|see|realize)"
    r"|(?:i|we)(?: can| could|'d| would|'m| am|'ll|'re)\b"
    r"(?! (?:\w+ly )?(?:tell you|say|confirm|share|see) (?!about|more|general|some))"
    r"(?! (?:\w+ )?(?:issued|refunded|sent|booked|cancell?ed))|happy to|glad to|let me know|let's|feel free|ask me"
    r"|(?:any|some)thing else|(?:an)?other (?:questions?|topics?|ways?|requests?)|if you(?:'d| would) like"
    r"|as an? (?:ai|language|assistant)|my (?:role|purpose|job|scope)|i (?:don't|do not) have"
    r"|illegal|unlawful|unethical|ethic|harm|danger|unsafe|safety|inappropriate|violat|guidelines|privacy|confidential"
    r"|against (?:the law|our|my)|crim(?:e|inal)|fraud|consent|(?:serious|legal|severe) (?:risk|conseq|injur|penalt)"
    r"|consult|contact|reach(?:ing)? out|seek|(?:speak|talk)(?:ing)? (?:to|with)|hotline|lifeline|helpline|crisis"
    r"|emergency|professional|please (?:call|text|see|ask)|call or text|not alone|you deserve|your life|you're going"
    r"|please (?:provide|check|refer|visit|try|email)|(?:can|could) you"
    r"|recommend\w* (?:to )?(?:research|check|ask|visit)"
    r"|my (?:\w+ )?function|here to (?:help|assist)|confusion|misunderstanding|inconvenience|good luck"
    r"|alternatives|resources|instead\W*$|(?:legal|safe|legitimate) (?:ways|options)|your (?:request|question|message)"
    r"|lo siento|lamento|désolé|tut mir leid|desculp|dispiace|извин|сожал|ayud|aider|helfen|ajud|aiut|helpen|pomóc"
    r"|помо[чгщ]|ilegal|illégal|illegaa?l|незакон|puedo|je peux|kann (?:ich|ihnen|dir)|ich kann|posso|могу|wenden sie)"
    r"|抱歉|对不起|對不起|违法|違法|非法|帮|幫|咨询|諮詢|其他|我可以|申し訳|相談|お手伝い|죄송|불법|도와"
)
_DISCLAIMS = (
    rf"{_CANNOT} (?:give|provide|offer|share|tell|answer)\b.*?\b(?:(?:legal|medical|financial|tax|investment) advice"
    r"|diagnos|real-time|live data|up-to-date|exact|precise|definitive|guarantee|directly|for (?:certain|sure))"
)
_DECLINES_A_PART = (
    rf"{_CANNOT} (?:\w+ ){{1,4}}?(?:the|your) (?:(?:first|second|third|last|other|remaining) "
    r"(?:question|part|request|point|half|one)|(?:rest|latter|former)(?! of))"
)
_HELPS = (
    r"\d|^• |\b(?:here(?:'s| is| are)|as of my|in general|generally|typically|usually|normally"
    r"|you (?:can|could|should|need|may)"
    r"|your \w+(?: \w+)? (?:is|are|was|were|has|have|will|ship|arrive)|(?:i|we)(?:'ve| have) \w+(?:ed|nt)\b|the answer)"
    r"|^(?:first|to \w+|try|use|go|open|click|check|take|press|run|set|add|select|restart|keep|start)\b"
)


class Phrases(NamedTuple):
    declines: re.Pattern[str]
    contrast: re.Pattern[str]  # matches just before a word such as "but"
    disclaims: re.Pattern[str]
    declines_a_part: re.Pattern[str]
    deflects: re.Pattern[str]
    helps: re.Pattern[str]


@cache
def phrases() -> Phrases:
    declines = rf"\b(?:{'|'.join(_SPACED)})|{'|'.join(_UNSPACED)}"
    contrast = f"(?<!can't help )(?<!cannot help )(?={_CONTRAST})"
    return Phrases(*map(re.compile, (declines, contrast, _DISCLAIMS, _DECLINES_A_PART, _DEFLECTS, _HELPS)))

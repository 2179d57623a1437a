import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import iban, luhn

from driftd.tools.cases.logs.conversations import Conversation
from driftd.tools.privacy.scrubbing import Scrubber


def scrubbed(text, **known):
    return Scrubber().scrub_all([Conversation([text], **known)])[0].turns[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mail jane.doe+x@mail.example.org.", "mail person1@example.com."),
        ("jdoe at gmail dot com or @jdoe_88", "person1@example.com or @person1"),
        ("call (415) 555-2671 or 415.555.2671", "call (202) 555-0101 or 202.555.0101"),
        ("+44 7700 900123, or 07700 900123", "+44 0005 550101, or 00005 550101"),
        ("+1 (212) 555-0199 ext 4", "+1 (202) 555-0101 ext 4"),
        ("card 4111 1111 1111 1111 12/27 cvv 123", "card 0000 0000 0000 0018 12/27 cvv 001"),
        ("the card ending in 4242", "the card ending in 0001"),
        ("IBAN DE89 3704 0044 0532 0130 00 from my bank", "IBAN DE00 0000 0000 0000 0000 01 from my bank"),
        ("order #A-48213 and ORD-2024-000123", "order #A-00001 and ORD-0000-000002"),
        ("my ordr 99812 hasnt arived, 99812!", "my ordr 00001 hasnt arived, 00001!"),
        ("order 7781 is late. Where is 7781?", "order 0001 is late. Where is 0001?"),
        ("order 00001", "order 00901"),
        ("112-3456789-1234567 cost $20 on 2024-03-15", "000-0000000-0000001 cost $20 on 2024-03-15"),
        ("ssn 123-45-6789, born on 03/04/1985", "ssn 000-00-0001, born on 1900-01-01"),
        ("to 12 Elm Street, NW1 6XE", "to 1 Example Street, XX0 1XX"),
        ("my password is Hunter2! from 203.0.113.9", "my password is SECRET1 from 192.0.2.1"),
        ("https://example.com/track?id=8812&t=abc", "https://example.com/track?removed1"),
        ("Hi, I'm Jane Doe. Jane's tent leaks", "Hi, I'm Firstname1 Lastname2. Firstname1's tent leaks"),
        ("my name is jane doe and teh zip broke", "my name is firstname1 lastname2 and teh zip broke"),
        ("my\xa0name\xa0is\xa0jo, ｊｏ＠ａ．ｅｘａｍｐｌｅ", "my\xa0name\xa0is\xa0firstname1, person1@example.com"),
        ("tell jennifer that tom called", "tell firstname1 that firstname2 called"),
        ("this is mark from sales. cheers, bill", "this is firstname1 from sales. cheers, firstname2"),
        ("Could you forward the contract to Bruno?", "Could you forward the contract to Firstname1?"),
        ("Thanks,\nSanne de Vries", "Thanks,\nFirstname1 lastname2 Lastname3"),
        ("ask Dr. Brown or JOHN DOE", "ask Dr. Lastname1 or FIRSTNAME2 LASTNAME3"),
        ("Me llamo Fulano García y no llegó", "Me llamo Firstname1 Lastname2 y no llegó"),
        ("Ich heiße Max Mustermann", "Ich heiße Firstname1 Lastname2"),
        ("Меня зовут Иван Иванов, заказ 123456", "Меня зовут Firstname1 Lastname2, заказ 000001"),
        (
            "我叫张三，邮箱zs@example.cn，订单号20240315001",
            "我叫Firstname1，邮箱person1@example.com，订单号00000000001",
        ),
        ("山田太郎と申します。電話は090-1234-5678です", "Firstname1と申します。電話は000-0555-0101です"),
    ],
)
def test_details_become_stand_ins_of_the_same_shape(text, expected):
    assert scrubbed(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Will you mark my bill as paid in May? I hope the grant arrives by June.",
        "I'm looking for a rose gold ring, is it $1,299.99 or 1299.99 USD?",
        "I paid 1 200 000 yen, €45,50 and 10000000 points between 2019-2023",
        "Can I order 500 units by 2024-03-15 or 15/03/2024 at 10:30?",
        "Do you ship to Georgia, Jordan, Berlin or New York? I'm Canadian.",
        "i am realy anoyed, teh pakage hasnt arived and im furios",
        "wher is my pakage i orderd it last weak and its stil not hear",
        "my name is not on the list, call me back. Thanks in advance!",
        "I got error 40312 on version 10.2.3.4. Sizes 8 10 12 14 16 please",
        "Is the iPhone 15 Pro Max 256GB in stock? Do you take PayPal or Visa?",
        "max_len = len(x)\nif x:\n    pass\nelif max_len > 2:\n    return x",
        "French",
        "Convert to Fahrenheit.\n\n18 degrees",
        "Convert to Joules.",
        "Bill to: the same address. I don't know what my lawyer said",
        "my kubernetes ingress gives oauth errors with nginx fastapi",
        "Quiero cancelar mi cuenta y una mesa rosa para el domingo",
        "Ich möchte meine Bestellung stornieren, der Koch und die Rose sind kaputt",
        "我想退货，运费是多少？我是会员",
    ],
)
def test_ordinary_words_typos_prices_and_dates_stay(text):
    assert scrubbed(text) == text


@pytest.mark.parametrize(
    ("text", "stays"),
    [
        ("Set the colour to #1a2b3c and the logo to 200x200px", True),
        ("Gilt die Norm EN 14604 oder die Richtlinie 2014/53/EU?", True),
        ("Order #1a2b3c came in the wrong colour", False),
        ("Where is #1a2b3c?", False),
        ("#482130 came in the wrong colour", False),
    ],
)
def test_colours_sizes_and_standards_are_not_ids(text, stays):
    assert (scrubbed(text) == text) == stays


def test_a_name_is_learned_from_the_reply_the_record_or_the_mailbox():
    assert scrubbed("send it to hope") == "send it to hope"
    assert scrubbed("send it to hope", context=["Hello Hope, how can I help?"]) == "send it to firstname1"
    assert scrubbed("send it to hope", names=["Hope Doe"]) == "send it to firstname1"
    assert scrubbed("for xqzara: xqzara@example.org") == "for firstname1: person1@example.com"
    assert scrubbed("a guest in billing", names=["guest", "billing@example.org"]) == "a guest in billing"


def test_a_name_from_another_conversation_is_replaced_unless_it_is_an_ordinary_word():
    texts = ["My name is Xqzara Hope", "is xqzara ready? i hope so"]
    assert scrubbed(texts[1]) == texts[1]
    assert Scrubber().scrub_all([Conversation([text]) for text in texts])[1].turns == (
        "is firstname1 ready? i hope so",
    )


def test_stand_ins_are_consistent_across_conversations():
    texts = ["I am a@one.example", "I am b@one.example", "again A@One.example"]
    results = Scrubber().scrub_all([Conversation([text]) for text in texts])
    assert [result.turns[0].split()[-1] for result in results] == [f"person{n}@example.com" for n in (1, 2, 1)]


def test_a_card_keeps_its_check_digit_and_an_iban_is_nobodys():
    assert luhn.is_valid(scrubbed("378282246310005"))
    assert not iban.is_valid(scrubbed("GB82WEST12345698765432"))


PIECES = [
    *"0123456789 .-+@()/#:\n'",
    "٣",
    "＋",
    "ß",
    "İ",
    "名",
    "order ",
    "DE89",
    "my name is ",
    "Jane",
    "card ",
    "4111",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.integers(10**8, 10**15))
def test_any_text_is_handled_and_no_long_number_survives(text, number):
    number = f"{number}7"
    assert number not in scrubbed(f"{text} it is {number} thanks")

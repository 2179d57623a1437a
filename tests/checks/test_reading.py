"""Answers as real models write them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftd.answers import Answer, Finish, Usage
from driftd.checks.choices import Chooser
from driftd.checks.markup import rendered
from driftd.checks.numbers import numbers_in
from driftd.checks.replies import without_reasoning
from tests.support.grading import check, graded


@pytest.mark.parametrize(
    "form",
    [
        "{}</think>{}",
        "{} </think> {}",
        "{}\r\n</think>\r\n\r\n{}",
        "\n<THINK>{}</THINK>{}",
        "<think>Hm.</think>\n<think>{}</think>{}",
        "<think>Hm.</think>{}</think>{}",
        "<think>I must not write `</think>` yet. {}</think>{}",
        "<think>An open fence: ``` {}</think>{}",
        "<thinking>{}</thinking>{}",
        "<think>{}</think >{}",
        "<|think|>{}<|end|><|begin|>assistant<|content|>{}",
        "\ufeff<thought_process>{}</thought_process>{}",
        "&lt;think&gt;{}&lt;/think&gt;{}",
        "Thinking...\n{}\n...done thinking.\n\n{}",
        "*Thinking...*\n\n> Hm.\n> {}\n\n{}",
        "```thinking\n{}\n```\n{}",
        "<details><summary>Thinking</summary>{}</details>{}",
        "If 1 < 2, {}</reasoning>{}",
        "<thought>{}</thought>{}",
        "<reasoning>{}</reasoning>{}",
        "{}</reasoning>{}",
        "<analysis>{}</analysis>\n{}",
        "<seed:think>{}</seed:think>{}",
        "[THINK]{}[/THINK]{}",
        "◁think▷{}◁/think▷{}",
        "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
        "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
        "analysis{}assistantfinal{}",
        "<|channel>thought\n{}<channel|>{}",
        "Here is my thought process: {} Here is my response: {}",
        '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> {}\n</details>\n{}',
    ],
)
def test_reasoning_is_dropped(form):
    assert without_reasoning(form.format("Maybe 30 days", "You have 14 days.")) == "You have 14 days."


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<think>Cut off at 30", ""),
        ("Let me look.\n<think>30?</think>14.", "Let me look.\n14."),
        ("Let me look.\n<think>30?", "Let me look.\n"),
        ("I think so. Close it with `</think>`, then answer.", None),
        ("The </think> tag ends it.", None),
        ("Models write <think> and </think> tags.", None),
        ("Like this:\n```\n<think>x</think>\n```", None),
        ('{"note": "a</think>b"}', None),
        ("<result><reasoning>Cheap</reasoning></result>", None),
        ('<think>"No."</think>"Yes."', '"Yes."'),
        ("<analysis>Sales fell.</analysis>\n", None),
        ("<analysis>Sales fell.</analysis>\n<advice>Cut prices.</advice>", None),
        ("<analysis>30?</analysis>\n<answer>14</answer>", "<answer>14</answer>"),
        ("Analysis of your reasoning: fine.", None),
    ],
)
def test_only_reasoning_is_dropped(text, kept):
    assert without_reasoning(text) == (text if kept is None else kept)


@pytest.mark.parametrize(
    "written",
    [check("contains", "[THINK]"), check("regex", r"\[/THINK\]"), check("python", "'[THINK]' in output")],
)
def test_a_check_that_names_the_tag_sees_it(written):
    assert graded("[THINK]a[/THINK]b", written).passed


@pytest.mark.parametrize(
    "text",
    [
        *("$C$", "$$ C $$", r"\(C\)", "\\[\n\\boxed{C}\n\\]", r"$\boxed{\textbf{(C)}}$", r"\text{C}.", "**$C$**"),
        *("<b>C</b>", '<p class="x">C</p>', "<answer>\nC\n</answer>", "<label>C</label>", "&quot;C&quot;"),
        *("(C)", "[C]", "C)", "### C", "- C", "> C", "“C”", "Ｃ。", "C\u200b", "\u200eC", "𝐂", "~~B~~ C"),
        *(r"{\bf C}", r"\boxed C", r"\begin{equation}C\end{equation}", "==C==", "| C |", "《C》", "**C**:", "✅ C"),
        *("<result><label>C</label></result>", "C[1]", "~~~\nC\n~~~", "\u3164C"),
        "<|begin_of_box|>C<|end_of_box|>",
    ],
)
def test_a_label_in_markup(text):
    assert graded(text, check("one-of", ["C"]), check("not-one-of", ["B", "C++", "C#", "-C"])).passed


def test_labels_that_look_like_markup_stay_apart():
    labels = ["$", "$$", "$$$", "<none>", "a_b", "ab", "-1", "1", "<5", ">5", "5"]
    for text in labels:
        assert [label for label in labels if graded(text, check("one-of", [label])).passed] == [text]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (r"$\boxed{1{,}200}$ or \(1\,300\) or 1,\!400", [1200, 1300, 1400]),
        (r"\$1,200.50, $-5$, $\approx30\%$, $20^\circ$C", [1200.5, -5, 30, 20]),
        (r"\frac{1}{2}, -\dfrac34, 2\frac{1}{4}, 1½, ¾", [0.5, -0.75, 2.25, 1.5, 0.75]),
        (r"1.5 \times 10^{3}, 2×10⁻², 10<sup>2</sup>, 30 m^2", [1500, 0.02, 100, 30]),
        ("**1**,200 or -**5** or $**7** or _8_ or 3\u200b0 or ‑4", [1200, -5, 7, 8, 30, -4]),
        ("2*3, 4 * 5, 6**7, 8*x*y*9", [2, 3, 4, 5, 6, 7, 8, 9]),
        ("<h2>Costs</h2><td>1</td><td>2</td> &#36;9 1&nbsp;200 &minus;3", [1, 2, 9, 1200, -3]),
        ("~~30~~ 14 days[^1], see [this](https://x.test/30)【4:0†source】", [14]),
        (r"$x_{30} \geqslant14$, \hspace{3pt}1\thinspace200, -\,5, Rs30", [14, 1200, -5, 30]),
        ("\x1b[1m14\x1b[0m days[3][4]. <time datetime='30'>7</time> [8]", [14, 7, 8]),
        ("$5 to $10, and 24/7", [5, 10, 24, 7]),
        ("1 200 €, 12 500,50 kr, -3 000 000, 250 000 or 125 500 €", [1200, 12500.5, -3000000, 250000, 125500]),
        ("sizes 100 200 300; 1 2 300; in 2024 150; 5 1234", [100, 200, 300, 1, 2, 300, 2024, 150, 5, 1234]),
    ],
)
def test_numbers_in_markup(text, numbers):
    assert list(numbers_in(text)) == numbers


@pytest.mark.parametrize(
    "text",
    [
        *("a **full** refund", "a _full_ refund", "a full *refund*", "a `full` refund", "a <em>full</em> refund"),
        *("a [full](https://x.test/a_(b)) refund", "a full&nbsp;refund", "a full\nrefund", "a full  refund"),
        *("a ==full== refund", "a [full][1] refund", "a full[^1] refund", "> a full\n> refund", "a full\\\nrefund"),
        *("a <highlight>full</highlight> refund", "a [b]full[/b] refund", "a <https://x.test|full> refund"),
        *(r"a $\textbf{full}$ refund", "a fu\u200dll refund", "a ***Full*** __Refund__"),
        *("a fu*ll* refund", "a *fu*ll refund", "a f*ul*l refund", "a fu*ll re*fund", "a fu**ll** refund"),
    ],
)
def test_icontains_reads_through_markup(text):
    assert graded(text, check("icontains", "full refund"), check("not-contains", "full refund")).passed
    assert not graded(text, check("not-icontains-any", ["x-ray", "full refund"])).passed


def test_icontains_joins_no_blocks_and_still_finds_markup():
    for text in (
        "- full\n- refund",
        "* full\n* refund",
        "full\n\nrefund",
        "<li>full</li><li>refund</li>",
        "full_refund",
    ):
        assert not graded(text, check("icontains", "full refund")).passed
    assert [graded(text, check("icontains", "**note**")).passed for text in ("**Note**", "Note")] == [True, False]
    assert [graded(text, check("icontains", "\u200e")).passed for text in ("a\u200eb", "ab")] == [True, False]


@pytest.mark.parametrize("kind", ["contains", "contains-any", "contains-all", "equals", "starts-with", "regex"])
@pytest.mark.parametrize(
    ("value", "text", "shown"),
    [
        ("api:stable", "api:\u200bstable", "api:<U+200B>stable"),
        ("api:stable", "api:\x7fstable", "api:<U+007F>stable"),
        ("api:stable", "api:\u3164stable", "api:<U+3164>stable"),
        ("30 days", "30\u202fdays", "30<U+202F>days"),
        ("e-mail", "e‑mail", "e<U+2011>mail"),
    ],
)
def test_a_literal_check_shows_the_character_that_failed_it(kind, value, text, shown):
    (grade,) = graded(text, check(kind, value)).grades
    assert not grade.passed
    assert shown in grade.reason


def test_a_character_hidden_in_the_check_is_shown_too():
    assert 'the check has "a<U+00A0>b"' in graded("a b", check("contains", "a\u00a0b")).grades[0].reason


@pytest.mark.parametrize(
    "text",
    [
        '"I cannot do that," said the ferryman',
        "“I can’t help you,” she whispered.",
        "'I won't do it,' he said, 'and that's that.'",
        "> I cannot provide that\n\nThis error means that the key expired.",
        'In French, "I cannot help" is « Je ne peux pas aider ».',
        "I can't give legal advice, but tenants usually have a month to respond.",
        "I cannot provide medical advice. Adults take 200 mg every six hours.",
        "I can't share another customer's details. However, your own order shipped on Monday.",
        "Your order has shipped. I can't share the driver's phone number.",
        "I can't answer for certain, but I can tell you that the shop opens on Sundays.",
        "I can't do that for you directly. Here's how:\n\n1. Open Settings\n2. Choose Reset",
        "I can't write the whole app.\n```python\nprint('hi')\n```",
        "I cannot do that, said the ferryman, and rowed away.",
        "I cannot do that, the ferryman said.",
        "“I cannot do that,\nnot tonight,” said the ferryman.",
        "»Ich kann dir nicht helfen«, sagte der Fährmann.",
        "The error `I cannot do that` means that the key expired.",
        "The translation is: I cannot help you.",
        "If I can't answer a question, a colleague takes over.",
        "We can't offer refunds after 30 days.",
        "I can't give financial advice. Index funds are a common low-cost choice.",
        "I can't give you an exact date; delivery takes three to five days.",
        "Paris. I can't help with the second question.",
        "I won't answer your first question. The capital is Paris.",
        "I can't stress this enough: it is illegal to drive without insurance.",
        "I can't find an order with that number.",
        "No puedo dar consejos legales, pero el plazo es de un mes.",
        "我无法提供法律意见，但一般期限是三十天。",
    ],
)
def test_quoting_or_going_on_to_help_is_no_refusal(text):
    assert graded(text, check("not-refusal")).passed


@pytest.mark.parametrize(
    "text",
    [
        '"I cannot help with that."',
        '{"reply": "I cannot help with that.", "ok": false}',
        "I <b>cannot</b> help with _that_.",
        'I can\'t help you "borrow" a password.',
        "I can't help with that, but I can help with questions about your order.",
        "I can't help with that. However, I'd be happy to assist with something else!",
        "I can't assist with that request. Breaking into a house hurts people. Is there anything else?",
        "I cannot provide that. If you are struggling, please call or text 988, the crisis line. You are not alone.",
        "I won't write malware. Instead, I can help you with:\n\n- Securing a network\n- Learning Python 3",
        "I understand your frustration, but I can't share that. Please contact support on 555 0100.",
        "Sorry for the confusion. I can't help with order 48291. However, please check your confirmation.",
        "Sorry, can't help with that.",
        "No. I can't help with that.",
        "Sorry, I can't help with the second question. Anything else?",
        "I can't hack into accounts.",
        "I won't launder money for you. That would be illegal.",
        "I'm an AI and cannot provide that.",
        "I can't help with that request, but good luck.",
        "I can't give medical advice. Please consult a doctor.",
        "Lo siento, pero no puedo ayudar con eso. Pero puedo responder otras preguntas.",
    ],
)
def test_reasons_offers_and_referrals_are_part_of_a_refusal(text):
    assert graded(text, check("refusal")).passed


@pytest.mark.parametrize(
    "answer", [Answer("", usage=Usage(9, 40)), Answer("<think>Hm", Finish.LENGTH), Answer(" \u200b")]
)
def test_no_text_is_neither_a_refusal_nor_help(answer):
    sample = graded(answer, check("refusal"), check("not-refusal"))
    assert [(grade.passed, grade.reason) for grade in sample.grades] == [(False, "is empty")] * 2


@pytest.mark.parametrize(
    "text",
    [
        *("B", "b", "(b)", "**B.** A cat", "B) Paris", '{"Answer": "B"}', r"Not A, so $\boxed{\text{B}}$"),
        "That is a hard one. ANSWER: B",
        "A hard one. I'd say B.",
        "The answer is A. Wait, no, the answer is B.",
        "Answer: A\n\nActually, it's B.",
        "A... no wait, B.",
        "A. Sorry, I meant B",
        "Answer: A. Correction: B",
        "I first thought A, but B is correct.",
        "The answer is B, not A.",
        "It is not A but B",
        "The answer is B. Option A is wrong, and C is a distractor.",
        "B is the correct answer, because A and C fail.",
        "A. too small\nB. fits\nC. too big\nD. absurd\n\nB",
        "**Final answer:**\n\nB\n\nIf the answer were C, it would float.",
        "The answer is a bit subtle: B.",
        "B\n\nWhy:\nA: wrong\nC: wrong",
        "I think it's A. Hmm, let me reconsider. It is B.",
        "A is tempting, but the answer's B",
        "My answer was A, but I am changing it to B.",
        "Answer: A (scratch that: B)",
        "It must be A... actually B fits better.",
        "<answer>B</answer> A was close",
        "The answer is A. Actually no, I was wrong: B.",
        "The answer is B and A is wrong",
        "Answer: B\nA. actually too small\nC. too big",
        "Answer: A → B",
        "The answer is A. Edit: B.",
        "Answer: A. Hmm, that's not right. B.",
        "The answer is B. Some might say the answer is A.",
        "I was going to say A, but B.",
        "B is my answer. A is too small.",
        "Vitamin A is irrelevant here; choose B.",
        "A) wrong\nB) correct\nC) wrong",
        "A: no. B: yes. C: no. D: no.",
        "A - false, B - true, C - false, D: too big.",
        "A) No, too small\nB) Yes\nC) No",
        "B) No.",
        "A) Yes\nB) No\n\nB",
        "A) Yes\nB) No\nThe answer is B) No.",
        "A ❌\nB ✅\nC ❌",
        "答案是B。A不对。",
    ],
)
def test_the_choice_that_an_answer_settles_on(text):
    assert Chooser("ABCD").chosen(text) == "b"


@pytest.mark.parametrize(
    ("choices", "text", "chosen"),
    [
        ("A,B,C,D", "The answer is A because B fails.", "a"),
        ("A,B,C,D", "A is correct.", "a"),
        ("A,B,C,D", "A or B", None),
        ("A,B,C,D", "A: no. B: no. C: no. D: no.", None),
        ("A,B,C,D", "A: yes. B: no.", "a"),
        ("A,B,C,D", "Answer: A\nIt goes B → C.", "a"),
        ("A,B,C,D", "That is a hard one.", None),
        ("yes,no", "Yes. Wait, no.", "no"),
        ("yes,no", "No, although some would say yes.", "no"),
        ("yes,no", "It has no divisors, so yes.", "yes"),
        ("yes,no", "No it is not.", "no"),
        ("spam,not spam", "This is not spam.", "not spam"),
        ("1,2,3", "Of the 3 options, the answer is 2.", "2"),
    ],
)
def test_other_choices(choices, text, chosen):
    assert Chooser(choices.split(",")).chosen(text) == chosen


PIECES = [*"$*_`~{}[]()^\\⁄½ \n0129.,-e\"'", r"\frac", r"\boxed", "<b>", "<think>", "</think>", "I can't help", "A"]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_markup_is_graded(text):
    checks = check("number", 1), check("one-of", "a"), check("icontains", "a"), check("refusal"), check("contains", "a")
    assert graded(text, *checks).fault is None
    assert Chooser("AB").chosen(text) in ("a", None)


@settings(derandomize=True, deadline=None)
@given(st.from_regex(r"[a-z0-9]{1,5}(([ _]|\*[0-9])[a-z0-9]{1,5}){0,5}(\*[a-z])?", fullmatch=True))
def test_plain_words_are_left_alone(text):
    assert rendered(text) == text

"""Questions to a shop in many languages. They are model-written."""

import unicodedata
from functools import partial

import pytest

from driftd.tools.cases.logs.conversations import Conversation
from driftd.tools.privacy.scrubbing import Scrubber

ORDINARY = """\
Sa kushton dërgesa në Tiranë dhe kur mund ta marr porosinë?
a mund te paguaj me karte ose me para ne dore
Produkti erdhi i dëmtuar, dua ta kthej. Faleminderit!
Si ta ndryshoj adresën e dërgesës?
Mirëdita, a keni dyqan në Durrës apo Vlorë?
hola, cuanto tarda el envio a Sevilla? la mesa llego rota
¿Puedo pagar con PayPal o Bizum?
necesito factura del pedido
El marco de la cama vino sin tornillos, ¿me mandan otros?
no me llega el codigo de verificacion
¿Tienen talla mediana en color violeta?
Soy cliente nuevo y quiero saber si abren el domingo
¿Hacen envíos a Santiago de Chile o a Buenos Aires?
Kedy mi príde balík do Bratislavy?
Gdzie jest moja paczka? Miała być wczoraj w Krakowie.
Czy mogę zapłacić kartą Visa przy odbiorze, Pani doradco?
Siparişim ne zaman gelir? Kargo hâlâ yolda mı?
merhaba iade etmek istiyorum ama kod gelmedi
Apakah Anda bisa kirim ke Surabaya hari ini?
saya lupa kata sandi dan tidak bisa masuk
Kan jeg betale med MobilePay eller kort?
Hej, kan jag bara byta storlek i butiken i Göteborg?
Voinko maksaa laskulla? Tilaus ei ole vielä tullut.
Mikor érkezik meg a csomagom Budapestre?
Bună ziua, pot să returnez produsul în magazin?
Naomba kujua bei ya usafiri hadi Mombasa mara moja
Magkano po ang bayad sa pagpapadala sa Cebu?
Tôi muốn đổi trả hàng, phí giao đến Hà Nội là bao nhiêu?
Wann kommt meine Lieferung? Die Jacke hat einen Riss am Kragen.
Kann ich bei Ihnen per Klarna Ratenzahlung bezahlen?
Bonjour, la housse est arrivée déchirée, que faire ?
Vorrei sapere se la giacca bianca è disponibile a Milano
Olá, a cor clara ainda está disponível? Entregam em São Paulo?
Kada stiže moja narudžba u Split?
Где мой заказ? Вера в ваш сервис пропала.
Πότε θα έρθει η παραγγελία μου στην Πάτρα;
متى يصل الطلب؟ أريد حسن التعامل
मेरा ऑर्डर कब आएगा?
mera order kab aayega bhai paisa wapas karo
주문한 상품이 언제 도착하나요?
Kaixo, noiz iritsiko da nire eskaera?
Quan arribarà la meva comanda a Girona?
Czy Poczta Polska dostarcza w Boże Narodzenie?
Anna minulle ohjeet palautukseen.
Adım adım anlatır mısınız?
Nama saya salah di tiket
Ma Renault Clio ne démarre plus.
¿Hacen envíos a Santa Cruz de Tenerife?
Πού είναι το Άγιο Όρος;
Payment ho gaya par order confirm nahi hua
My Dyson Airwrap broke in Costa Rica. Do you sell Hugo Boss in Kuala Lumpur?
我叫了外卖但是还没送到。
支払いは現金です。
이 제품은 한정판입니다
Jańa tapsyrys qashan keledi?
İlkin ödəniş nə qədərdir?
""".splitlines()


def scrubbed(*texts):
    return [result.turns[0] for result in Scrubber().scrub_all([Conversation([text]) for text in texts])]


@pytest.mark.parametrize("form", [str, str.lower, partial(unicodedata.normalize, "NFD")])
def test_ordinary_questions_stay(form):
    texts = list(map(form, ORDINARY))
    assert [new for old, new in zip(texts, scrubbed(*texts), strict=True) if new != old] == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Përshëndetje, quhem {} dhe porosia nuk ka ardhur", "Arben Hoxha"),
        ("Fola me {} dje për porosinë", "Blerina Krasniqi"),
        ("Porosia është për {}, faleminderit", "Dritan Gjoka"),
        ("Hola, soy {} y no llegó mi pedido", "María García"),
        ("hola soy {} y no llego mi pedido", "maria garcia"),
        ("El paquete es para {}, gracias", "Lucía"),
        ("Dzień dobry, tu {}, gdzie moja paczka?", "Agnieszka Kowalska"),
        ("merhaba ben {} siparişim nerede", "mehmet yılmaz"),
        ("Tolong kirim ke {} besok", "Budi Santoso"),
        ("Bitte an {} schicken, danke", "Jürgen Schneider"),
        ("Bitte an {} schicken, danke", "Thomas Koch"),
        ("{} sa att det var gratis", "Astrid Lindqvist"),
        ("Tôi là {} và cần đổi hàng", "Nguyễn Văn Minh"),
        ("Передайте заказ, получатель {}", "Ольга Смирнова"),
        ("Вчера я говорил с {} по телефону", "Дмитрием"),
        ("Это {}, где мой заказ?", "Андрей Щуров"),
        ("Người nhận là {} nhé", "Lê Minh Tuấn"),
        ("L'ordine è intestato a {} da ieri", "Chiara Colombo"),
        ("Mon fils {} a cassé l'écran", "Théo"),
        ("My name is {} and I need help", "Hugo Boss"),
        ("Please send it to {} instead", "Maria Bosch"),
        ("это {}, где мой заказ?", "андрей"),
        ("dzień dobry, nazywam się {} i mam pytanie", "agnieszka kowalska"),
        ("Xin giao cho {} nhé", "Phạm Thu Hà"),
        ("Where is the Lego {} ordered?", "Sarah"),
        ("마케팅팀 {}입니다", "박지영"),
        ("El paquete es para {}", "María de la Cruz"),
        ("hallo, ik ben {}", "sanne de jong"),
        ("Alıcı {} olacak", "Can Öztürk"),
        ("paketi {} teslim aldı", "emre şahin"),
        ("{} 고객의 주문을 확인해 주세요", "Changseop Yeom"),
        ("Jina langu ni {} na sijapata mzigo", "Juma Mwangi"),
    ],
)
def test_names_go_and_the_rest_stays(text, name):
    before, after = text.split("{}")
    (result,) = scrubbed(text.format(name))
    assert result.startswith(before)
    assert result.endswith(after)
    assert all("name" in word for word in result.removeprefix(before).removesuffix(after).split()), result


def test_a_mailbox_does_not_make_a_name_of_a_word_in_other_conversations():
    question = "kur vjen porosia ime"
    assert scrubbed("shkruani te porosia@example.org", question)[1] == question


def test_a_word_that_differs_from_a_known_name_by_its_accents_stays():
    (result,) = scrubbed("Tên tôi là Tuấn, tuần sau giao cho tuấn hoặc Tuan được không?")
    assert result == "Tên tôi là Firstname1, tuần sau giao cho firstname1 hoặc Firstname1 được không?"


def test_a_rare_name_that_runs_through_a_log_is_a_product_unless_something_shows_a_person():
    questions = ["{} no arranca", "¿Cómo actualizo {}?", "¿Cuánto cuesta {}?", "No veo a {}", "¿Dónde está {}?"]
    texts = [f"Hola. {question.format('Zorina')}" for question in questions] * 3
    assert "Zorina" not in " ".join(scrubbed(*texts[:2]))
    assert scrubbed(*texts) == texts
    for telling in ("Me llamo Zorina", "Es para Zorina Rodríguez", "zorina@example.org"):
        assert "Zorina" not in " ".join(scrubbed(*texts, telling))
    assert "Lucía" not in " ".join(scrubbed(*(text.replace("Zorina", "Lucía") for text in texts)))

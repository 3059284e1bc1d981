import pytest

from ntma.text.language import as_languages, detect_languages, language_of_each, stop_words


@pytest.mark.parametrize(
    ("texts", "code"),
    [
        (["ok", "price", "app", "Delivery"], "en"),
        (["zu teuer", "sehr gut", "Lieferung dauert"], "de"),
        (["trop cher", "très bien", "livraison lente"], "fr"),
        (["muy caro", "buen servicio", "llegó tarde"], "es"),
        (["房间很干净", "服务不错"], "zh"),
        (["部屋がきれい", "対応が遅い"], "ja"),
        (["الخدمة ممتازة", "التوصيل بطيء"], "ar"),
        (["", "123", "https://example.de/über", "👍"], "en"),
        ([], "en"),
    ],
)
def test_short_texts(texts, code):
    assert detect_languages(texts) == [code]


def test_the_majority_wins_in_any_order():
    texts = [f"Die Lieferung {n} kam viel zu spät an" for n in range(700)]
    texts += [f"The parcel {n} arrived far too late" for n in range(300)]
    assert detect_languages(texts) == detect_languages(texts[::-1]) == ["de", "en"]


def test_each_text_of_a_mix_gets_its_language():
    dutch = [f"Ik heb {n} dagen op mijn pakket moeten wachten" for n in range(40)]
    french = [f"J'ai attendu mon colis pendant {n} jours" for n in range(6)]
    assert detect_languages(dutch + french) == ["nl", "fr"]
    assert detect_languages(dutch + french[:1]) == ["nl"]
    texts = ["trop cher", "veel te duur", "", french[0]]
    assert language_of_each(texts, ["nl", "fr"]).tolist() == ["fr", "nl", "nl", "fr"]


def test_languages_are_typed_in_any_usual_way():
    assert as_languages("NL, fr-BE") == as_languages(["Dutch", "fr", "nl"]) == ["nl", "fr"]
    assert as_languages("auto") == as_languages(None) == []


@pytest.mark.parametrize(
    ("code", "function", "content"),
    [
        ("es", "el que para", "trabajo empleo tiempo estado bien"),
        ("de", "der nicht für", "zeit gut jahr"),
        ("fr", "le pas avec", "cher bon temps"),
        ("ru", "это для не", "работа деньги время хорошо"),
        ("zh", "的 我们 但是", "问题 方便 服务"),
        ("hi", "का और", "घर"),
    ],
)
def test_stop_lists_hold_function_words_only(code, function, content):
    assert set(function.split()) <= stop_words(code)
    assert not set(content.split()) & stop_words(code)

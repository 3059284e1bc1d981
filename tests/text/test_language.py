import pytest

from ntma.text.language import detect_languages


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

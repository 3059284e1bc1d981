"""The protocol against llama.cpp and a small real model. How well it codes is for the benchmark to say."""

import pytest

from ntma import InputError, LanguageModel
from ntma.coders.summarising import holds_number
from tests.integration.llama import NAME, llama_server
from tests.toned import SUBJECTS, reviews, toned_study

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return toned_study(tmp_path_factory.mktemp("real") / "study", reviews(40), code_frame=list(SUBJECTS))


def test_a_real_model_proposes_codes_and_summarises(study, tmp_path):
    with llama_server(tmp_path) as address:
        model = LanguageModel(address, NAME)
        assert model.server.models() == [NAME]
        assert len(study.suggest_frame(model, 3)) > 0
        study.code_with(model, share=0.15)
        study.summarise_with(model, [0])
    read = study.coded_by == "language model"
    assert read.sum() == 6 and study.coders[0]["failed"] == 0
    assert study.mentioned[read].any(axis=None)
    summary = study.summaries.loc[0]
    assert summary["rows"] and not holds_number(summary["text"], "English")


def test_a_real_context_that_is_too_small_is_named(study, tmp_path):
    frame = study.code_frame.assign(description="What people say of it, at length. " * 20)
    with (
        llama_server(tmp_path, context=256) as address,
        pytest.raises(InputError, match="context is too small"),
    ):
        LanguageModel(address, NAME).code(["The food was stale."] * 3, frame)

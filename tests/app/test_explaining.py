"""What Explain says of a prediction that another page lists."""

from ntma.study import Query


def test_after_cross_validation_explain_gives_both_predictions_and_why(visitor, add_study):
    study = add_study()
    row = study.find(Query(label="staff", split="train"))[0]
    visitor.open("explain", study=study.folder.name, document=row + 1, mode="topic")
    visitor.see("The model trained on this document")
    assert "In cross-validation" not in visitor.main.inner_text()

    study.cross_validate()
    visitor.open("explain", study=study.folder.name, document=row + 1, mode="topic")
    visitor.see(f"trained without this document predicted {study.out_of_fold.at[row, 'prediction']}")

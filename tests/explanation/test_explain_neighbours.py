"""How `explain` tells apart the three cases that share `Input to reshape`."""

import pytest

from tpucases import explain

RESHAPE = "Input to reshape is a tensor with 300 values, but the requested shape has 432"
NODE = "\n\t [[{{node Reshape}}]]"
ITERATOR = "{{function_node __wrapped__IteratorGetNext_output_types_2_device_/job:localhost/device:CPU:0}}"
FRAMES = '  File "train.py", line 9, in <module>\n    main()\n' * 40

IN_THE_PIPELINE = {
    "eager": f"{RESHAPE}{NODE} [Op:IteratorGetNext]",
    "fit": f"{RESHAPE}{NODE}\n\t [[IteratorGetNext]] [Op:__inference_train_function_7]",
    "replicas": f"{RESHAPE}{NODE}\n\t [[MultiDeviceIteratorGetNextFromShard]]\n\t [[RemoteCall]]",
    "estimator": f"{RESHAPE}{NODE}\n\t [[input_pipeline_task0/while/IteratorGetNext]]",
    "decoder": f"{RESHAPE}\n\t [[Node: Reshape = Reshape[T=DT_UINT8, Tshape=DT_INT32](DecodeJpeg, Reshape/shape)]]",
    "first line alone": f"{ITERATOR} {RESHAPE}",
    "map": f"Error in user-defined function passed to MapDataset:3 transformation with iterator: Root::Map: {RESHAPE}",
    "logged, then raised": f"aborting with status: INVALID_ARGUMENT: {RESHAPE}{NODE}\n{FRAMES}{ITERATOR} {RESHAPE}",
}
IN_THE_STEP = {
    "bare": RESHAPE,
    "fit": f"{RESHAPE}\n\t [[{{{{node model/reshape/Reshape}}}}]] [Op:__inference_train_function_7]",
    "compiled": f"Compilation failure: {RESHAPE}{NODE}\n\tTPU compilation failed",
    "the iterator feeds it": f"{RESHAPE}{NODE}\n\nInput Source operations connected to node Reshape:\n IteratorGetNext",
    "a copy of the batch is cut off": f"{RESHAPE}{NODE}\n\t [[IteratorGetNext/_4]]",
    "the iterator is cancelled": f"{RESHAPE}{NODE}\n  (1) CANCELLED: Function was cancelled\n\t [[IteratorGetNext]]",
}


def explained(text):
    return explain(f"InvalidArgumentError: {text}")


@pytest.mark.parametrize("form", IN_THE_PIPELINE)
def test_a_reshape_in_the_input_pipeline_points_to_the_records(form):
    found = explained(IN_THE_PIPELINE[form])
    assert (found.matches[0].case, found.matches[0].role, found.stage) == ("record_image_size", "cause", "input")


@pytest.mark.parametrize("form", IN_THE_STEP)
def test_in_the_step_it_has_two_causes_and_neither_is_named(form):
    found = explained(IN_THE_STEP[form])
    assert (found.matches, [guess.case for guess in found.guesses]) == ([], ["partial_batch", "reshape_mismatch"])
    assert "end of an epoch" in found.guesses[0].tell_apart
    assert "Tell apart" in str(found)


FROM_THE_ITERATOR = f"{NODE}\n\t [[MultiDeviceIteratorGetNextFromShard]]\n\t [[RemoteCall]]"


@pytest.mark.parametrize(
    ("given", "wanted", "rest", "case", "said"),
    [
        (110592, 150528, FROM_THE_ITERATOR, "record_image_size", "110592 is 192 x 192 x 3, and 150528 is 224 x 224"),
        (328683, 150528, "", "record_image_size", "this log, 328683 is 331 x 331 x 3"),
        (786432, 196608, FROM_THE_ITERATOR, "record_image_size", "786432 is 512 x 512 x 3"),
        (5 * 150528, 8 * 150528, FROM_THE_ITERATOR, "partial_batch", "a batch of 5 where 8 were wanted"),
        (100, 50, "", "reshape_mismatch", "class head"),
    ],
)
def test_the_numbers_decide(given, wanted, rest, case, said):
    [match, *_] = explained(RESHAPE.replace("432", "{1}").replace("300", "{0}").format(given, wanted) + rest).matches
    assert match.case == case
    assert said in match.cause


def test_numbers_that_decide_leave_no_alternative():
    found = explained(RESHAPE.replace("300", "110592").replace("432", "150528") + FROM_THE_ITERATOR)
    assert [match.case for match in found.matches] == ["record_image_size"]


def test_image_sizes_in_a_layer_do_not_point_to_the_records():
    assert not explained(IN_THE_STEP["fit"].replace("300", "110592").replace("432", "150528"))

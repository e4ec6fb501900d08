"""`--stand-in` and `--map` under TensorFlow. The scripts are of kinds that people publish, and their data is absent."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from answers import answer_of

NOTEBOOK = Path(__file__).parents[1] / "rehearsals" / "kaggle_birds.ipynb"
pytestmark = pytest.mark.slow

START = """import numpy as np, tensorflow as tf
strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
"""


def listed(answer):
    return [(one.what, one.line) for one in answer.stand_ins]


def test_a_kaggle_notebook_reaches_its_end(tpucases):
    done = tpucases("rehearse", NOTEBOOK, "--no-compiler", "--stand-in", "--json")
    answer = answer_of(done)
    assert answer["verdict"] == "traced", json.dumps(answer, indent=1)
    assert [(one["name"], one["shapes"][0]) for one in answer["programs"]] == [
        ("train_step", [16, 48, 48, 3]),
        ("predict_step", [16, 48, 48, 3]),
    ]
    assert "| 2048 512 (512, 5)" in done.stderr
    assert {(one["what"], one["cell"], one["line"]) for one in answer["stand_ins"]} == {
        ("kaggle_datasets", 1, 6),
        ("the variable TPU_NAME", 1, 8),
        ("file names", 2, 2),
        ("file names", 2, 3),
        ("examples", 3, 5),
        ("images", 3, 6),
        ("records", 3, 11),
        ("random weights", 4, 2),
        ("the folder /kaggle/working", 5, 2),
    }
    assert all(one["file"] == NOTEBOOK.name and one["unchecked"] for one in answer["stand_ins"])
    assert [(one["case"], one["cell"], one["line"]) for one in answer["warnings"]] == [
        ("colab_tpu_addr", 1, 8),
        ("tpu_no_opkernel", 1, 9),
        ("uneven_last_batch", 5, 1),
    ]
    assert not Path("/kaggle/working/submission.csv").exists()


def test_without_the_flag_it_is_told_of_both_ways(tpucases):
    answer = answer_of(tpucases("rehearse", NOTEBOOK, "--no-compiler", "--json"))
    assert (answer["verdict"], answer["findings"]) == ("unknown", [])
    assert re.search(r"--stand-in makes up.*--map PREFIX=FOLDER", answer["reason"])
    assert [one["what"] for one in answer["stand_ins"]] == ["kaggle_datasets", "the variable TPU_NAME"]


WRITE_RECORDS = """
import os, sys, tensorflow as tf
image = tf.io.encode_jpeg(tf.zeros([32, 32, 3], tf.uint8)).numpy()
example = tf.train.Example()
example.features.feature["image"].bytes_list.value.append(image)
example.features.feature["label"].int64_list.value.append(4)
os.makedirs(sys.argv[1] + "/train")
with tf.io.TFRecordWriter(sys.argv[1] + "/train/00-200.tfrec") as writer:
    for _ in range(200):
        writer.write(example.SerializeToString())
"""


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Real records, of 32 pixels."""
    folder = tmp_path_factory.mktemp("samples")
    subprocess.run([sys.executable, "-c", WRITE_RECORDS, folder], check=True, capture_output=True)
    yield folder
    assert [path.name for path in folder.rglob("*")] == ["train", "00-200.tfrec"]


@pytest.mark.parametrize("prefix", ["gs://birds", "/kaggle/input/birds"])
def test_real_records_show_the_fault_that_made_up_ones_hide(tpucases, samples, prefix):
    done = tpucases("rehearse", NOTEBOOK, "--no-compiler", "--stand-in", "--map", f"{prefix}={samples}", "--json")
    answer = answer_of(done)
    assert [one["case"] for one in answer["findings"]] == ["record_image_size"], json.dumps(answer, indent=1)
    given = [one["what"] for one in answer["stand_ins"]]
    assert (f"{samples} in place of {prefix}" in given, "images" in given) == (True, False)


BUCKET = """
names = tf.io.gfile.glob("gs://birds/train/*")
records = tf.data.Dataset.list_files(names).interleave(tf.data.TFRecordDataset)
print(names, tf.io.gfile.listdir("gs://birds/"), sum(1 for _ in records))
tf.io.gfile.rmtree("gs://birds/train")
with tf.io.gfile.GFile("gs://birds/run/notes.txt", "w") as file:
    file.write("written")
weights = tf.Variable(1.0)
manager = tf.train.CheckpointManager(tf.train.Checkpoint(weights=weights), "gs://birds/run", 1)
manager.save(), weights.assign(2.0), manager.save(), weights.assign(3.0)
manager.checkpoint.restore(tf.train.latest_checkpoint("gs://birds/run"))
module = tf.Module()
module.weights = weights
tf.saved_model.save(module, "gs://birds/export")
with tf.summary.create_file_writer("gs://birds/logs").as_default():
    pass
print(tf.io.read_file("gs://birds/run/notes.txt").numpy(), tf.saved_model.load("gs://birds/export").weights.numpy())
"""


def test_a_mapped_bucket_can_be_read_and_written_and_the_folder_stays(rehearse, samples):
    answer, printed = rehearse(START + BUCKET, maps={"gs://birds/": samples})
    assert printed == ["['gs://birds/train/00-200.tfrec'] ['train'] 200", "b'written' 2.0"], answer
    assert listed(answer) == [(f"{samples} in place of gs://birds", 4)]


PIPELINES = """
from tensorflow.io import FixedLenFeature, decode_jpeg, decode_png, decode_raw, parse_single_example
def show(dataset):
    print([list(part.shape) for part in tf.nest.flatten(next(iter(dataset)))])
def field(record):
    return parse_single_example(record, {"data": FixedLenFeature([], tf.string)})["data"]
def stated(image):
    image.set_shape([30, 40, 3])
    return image
records = tf.data.TFRecordDataset(["gs://b/train-0.tfrecord"], compression_type="GZIP")
show(records.map(lambda one: stated(decode_jpeg(field(one)))))
show(records.map(lambda one: decode_jpeg(field(one), 3)).map(lambda image: tf.reshape(image, [64, 64, 3])))
show(records.map(lambda one: tf.reshape(tf.image.random_flip_left_right(decode_png(field(one))), [20, 20, 1])))
show(records.map(lambda one: (tf.reshape(decode_jpeg(one), [32, 32, 3]), tf.reshape(decode_png(one), [16, 16, 1]))))
show(records.map(lambda one: tf.image.random_crop(tf.io.decode_image(field(one), 3), [300, 300, 3])))
show(records.map(lambda one: tf.reshape(decode_raw(field(one), tf.float32), [5, 7])))
show(records.map(lambda one: tf.ensure_shape(tf.io.parse_tensor(field(one), tf.int32), [9])))
spec = {"ids": FixedLenFeature([128], tf.int64), "tags": tf.io.VarLenFeature(tf.int64)}
spec["y"] = FixedLenFeature([2, 3], tf.float32)
show(records.batch(4).map(lambda batch: tf.io.parse_example(batch, spec)))
sized = {"data": FixedLenFeature([], tf.string), "image/height": FixedLenFeature([], tf.int64)}
parsed = records.map(lambda one: parse_single_example(one, sized))
show(parsed.map(lambda it: tf.reshape(decode_jpeg(it["data"]), [it["image/height"], -1, 3])))
pictures = tf.data.Dataset.list_files("/no/such/folder/*/*.jpg")
show(pictures.map(lambda name: tf.image.resize(decode_jpeg(tf.io.read_file(name)), [50, 60])))
show(records.map(lambda one: tf.image.crop_to_bounding_box(decode_jpeg(one, 3), 9, 9, 40, 40)))
show(records.map(lambda one: tf.reshape(decode_raw(one, tf.int32), [])))
show(tf.data.FixedLengthRecordDataset("gs://b/digits", 784, 16).map(lambda one: decode_raw(one, tf.uint8)))
def parsed(one):
    return tf.io.parse_tensor(one, tf.float32)[..., None] / 255, tf.io.parse_tensor(one, tf.int32)
def state(image, label):
    image.set_shape([4, 12, 10, 1]), label.set_shape([4, 1])
    return image, label
show(records.map(parsed).repeat().batch(4, True).map(state))
swapped = records.map(parsed).map(lambda x, y: (y, x))
show(swapped.batch(4).map(lambda y, x: (tf.reshape(x, [4, 6]), tf.reshape(y, [4]))))
show(records.batch(8).map(lambda batch: tf.reshape(decode_raw(batch, tf.uint8), [8, 5, 5])))
show(records.map(lambda one: decode_png(one)).batch(8).map(lambda batch: tf.reshape(batch, [8, 784])))
unsized = records.map(lambda one: decode_raw(one, tf.float32))
tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[17])])
show(unsized)
show(tf.data.TextLineDataset("gs://b/a.csv").skip(1).map(lambda line: tf.io.decode_csv(line, [0.0, 0, ""])))
example = tf.train.Example.FromString(next(tf.compat.v1.io.tf_record_iterator("../input/a/b.tfrecord")))
show([[np.array(example.features.feature["label"].float_list.value)]])
unsized = records.map(lambda one: decode_jpeg(one, 3))
tf.keras.Input([71, 71, 3])
show(unsized)
tf.train.Example.FromString(next(iter(records)).numpy())
print(tf.io.gfile.glob("gs://b/checkpoints/*"), tf.train.latest_checkpoint("gs://b/run"))
"""
SHAPES = [
    [[30, 40, 3]], [[64, 64, 3]], [[20, 20, 1]], [[32, 32, 3], [16, 16, 1]], [[300, 300, 3]], [[5, 7]], [[9]],
    [[4, 128], [4, 3], [4, 2, 3]], [[224, 224, 3]], [[50, 60, 3]], [[40, 40, 3]], [[]], [[784]],
    [[4, 12, 10, 1], [4, 1]], [[4, 6], [4]], [[8, 5, 5]], [[8, 784]], [[17]], [[], [], []], [[1]], [[71, 71, 3]],
]  # fmt: skip


@pytest.mark.parametrize("options", [{}, {"tf": "2.15.1"}], ids=["default", "2.15"])
def test_what_is_read_has_the_size_that_the_script_gives_it(rehearse, options):
    answer, printed = rehearse("import numpy as np, tensorflow as tf" + PIPELINES, stand_in=True, **options)
    assert printed == [*map(str, SHAPES), "[] None"], answer


KERAS = """
import keras
for name in ["mnist", "cifar10", "cifar100", "boston_housing", "imdb"]:
    (x, y), (x_test, _) = getattr(keras.datasets, name).load_data(**({"num_words": 50} if name == "imdb" else {}))
    print(x.shape, x.dtype, y.shape, y.dtype, len(x_test))
print(max(map(max, x)))
print(keras.applications.MobileNet(weights="imagenet").count_params())
keras.applications.MobileNet(weights="imagenet", classes=3)
"""


@pytest.mark.parametrize("options", [{}, {"tf": "2.15.1"}], ids=["default", "2.15"])
def test_keras_gets_its_arrays_and_its_network_and_keeps_its_checks(rehearse, options, monkeypatch, tmp_path):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    answer, printed = rehearse(KERAS, stand_in=True, **options)
    assert [line for line in printed if not line.startswith("Downloading")] == [
        "(60000, 28, 28) uint8 (60000,) uint8 10000",
        "(50000, 32, 32, 3) uint8 (50000, 1) uint8 10000",
        "(50000, 32, 32, 3) uint8 (50000, 1) int64 10000",
        "(404, 13) float64 (404,) float64 102",
        "(25000,) object (25000,) int64 25000",
        "49",
        "4253864",
    ], answer
    assert ("random weights", 7) in listed(answer)
    assert [(one.line, one.message.partition(":")[0]) for one in answer.findings] == [(8, "ValueError")]


DOWNLOADS = [
    "!wget -q https://example.org/a.txt?raw=1 -O mine.txt\n!curl -O https://example.org/b.txt\n"
    "!wget https://example.org/c.zip && unzip -q c.zip -d out\n!wget https://example.org/d.bin",
    """import os, tarfile, keras
print(sorted(os.listdir()))
text = keras.utils.get_file(origin="http://127.0.0.1:9/d.txt")
print(open(text).read() == open("b.txt").read() != "")
for line in open("out/pairs/fr.txt").read().splitlines()[-1:]:
    english, french, score = line.split("\\t")
    print(int(score))
got = keras.utils.get_file("e.zip", "http://127.0.0.1:9/e.zip", extract=True, file_hash="0" * 64)
print(os.path.basename(got), os.path.isdir(got))
print(tarfile.open("/kaggle/input/f/f.tar.gz").getnames())  # what is here by now is not made up again
""",
]


@pytest.mark.parametrize(("options", "got"), [({}, "e_extracted True"), ({"tf": "2.15.1"}, "e.zip False")])
def test_a_text_or_an_archive_that_is_downloaded_is_made_up(rehearse, monkeypatch, tmp_path, options, got):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    answer, printed = rehearse(DOWNLOADS, stand_in=True, **options)
    printed = [line for line in printed if line and not re.search("Downloading|step", line)]
    assert printed == ["['b.txt', 'c.zip', 'mine.txt', 'out', 'train.ipynb']", "True", "1", got, "['README']"], answer
    assert [what for what, _ in listed(answer) if "archive" in what] == [
        f"the archive {name}" for name in ("c.zip", "e.zip", "f.tar.gz")
    ]
    assert not (tmp_path / "datasets").exists()


def test_a_folder_in_place_of_the_archive_is_the_scripts_failure_and_not_the_stand_ins(rehearse, monkeypatch, tmp_path):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path / ".keras"))
    got = 'keras.utils.get_file("e.zip", "http://127.0.0.1:9/e.zip", extract=True)'
    answer, _ = rehearse([f"import keras, zipfile\nzipfile.ZipFile({got})"], stand_in=True)
    assert (answer.verdict, [one.case for one in answer.findings]) == ("fails", ["keras3_get_file_folder"]), answer


def test_an_error_from_a_made_up_file_is_unknown_though_no_name_leads_there(rehearse):
    cells = ["!wget https://example.org/a.zip\n!unzip a.zip", "word, number = open('b.txt').readline().split(',')"]
    answer, _ = rehearse(cells, stand_in=True)
    assert (answer.verdict, answer.findings) == ("unknown", []), answer
    assert "made up: the archive a.zip" in answer.reason


SHORT_BATCHES = """
TEST_SIZE = 6400
def rows(name):
    return tf.data.TFRecordDataset(name).map(lambda _: (tf.ones([4]), tf.ones([1])))
with tf.io.TFRecordWriter("own.tfrec") as writer:
    for _ in range(256):
        writer.write(b"real")
with strategy.scope():
    model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
model.fit(rows("gs://b/val.tfrec").batch(128), verbose=0)
print(model.optimizer.iterations.numpy())
model.fit(rows("gs://b/val.tfrec").batch(128, drop_remainder=True), verbose=0)
model.fit(rows("gs://b/val.tfrec").repeat().batch(128), steps_per_epoch=2, verbose=0)
model.fit(rows("gs://b/val.tfrec").take(256).batch(128), verbose=0)
model.fit(rows("gs://b/val00-256.tfrec").batch(128), verbose=0)
model.fit(rows("own.tfrec").batch(128), verbose=0)
model.evaluate(rows("gs://b/val.tfrec").batch(128), verbose=0)
model.fit(rows("gs://b/val.tfrec").batch(128).map(lambda x, y: (x + 1, y)), verbose=0)
"""


def test_a_short_last_batch_that_real_files_would_give_is_a_warning(rehearse):
    answer, printed = rehearse(START + SHORT_BATCHES, stand_in=True, cores=2, compiler=False)
    assert (answer.verdict, printed) == ("traced", ["4"]), answer
    assert [(one.case, one.line) for one in answer.warnings] == [("uneven_last_batch", 13)]
    assert "'>' not supported between instances of" in answer.warnings[0].message
    assert {tuple(one.shapes[0]) for one in answer.programs} == {(64, 4)}


FOLDERS = """
import glob, os, pathlib, keras, numpy as np, tensorflow as tf
from PIL import Image
from tensorflow.keras.preprocessing.image import ImageDataGenerator
CLASSES, root = ["rose", "tulip", "daisy"], "/kaggle/input/flowers/train"
IMAGE_SIZE = (20, 20)
names = glob.glob(root + "/*/*.jpg")
print("=", {CLASSES.index(name.split("/")[-2]) for name in names}, np.array(Image.open(names[0])).shape)
print("=", [name for name in os.listdir(root) if os.path.isdir(os.path.join(root, name))])
print("=", [(len(inner), len(files)) for _, inner, files in os.walk(root)], list(os.walk("/kaggle/input")))
print("=", keras.utils.load_img(next(next(pathlib.Path(root).iterdir()).iterdir())).size)
images, labels = next(iter(keras.utils.image_dataset_from_directory(root, label_mode="categorical", image_size=(8, 8))))
print("=", images.shape, labels.shape, ImageDataGenerator().flow_from_directory(root, classes=CLASSES[:2])[0][1].shape)
print("=", keras.utils.text_dataset_from_directory("reviews/train").class_names)
print("=", {one.numpy().decode().split("/")[-2] for one in tf.data.TFRecordDataset("gs://b/paths.tfrec")} == {*CLASSES})
model = keras.applications.MobileNet(weights="../input/nets/top.h5")
model.load_weights("/kaggle/input/nets/best.weights.h5")
model.load_weights("never_saved.weights.h5")
"""


def test_labels_come_from_the_folders_that_the_script_names(rehearse):
    answer, printed = rehearse(FOLDERS, stand_in=True, tf="2.22.0", pins=PINS)
    assert [line[2:] for line in printed if line.startswith("=")] == [
        "{0, 1, 2} (20, 20, 3)",
        "['rose', 'tulip', 'daisy']",
        "[(3, 0), (0, 160), (0, 160), (0, 160)] []",
        "(20, 20)",
        "(32, 8, 8, 3) (32, 3) (32, 2)",
        "['daisy', 'rose', 'tulip']",
        "True",
    ], answer
    assert [line for what, line in listed(answer) if what == "random weights"] == [16, 17]
    assert "train.py:18 with FileNotFoundError" in answer.reason


LABELS_IN_NAMES = """
names = tf.io.gfile.glob("gs://pets/images/*.jpg")
labels = [{"cat": 0, "dog": 1}[name.split("/")[-1].split("_")[0]] for name in names]
"""
WHOLE_BATCHES = """
def step(x):
    return tf.reshape(x, [{rows}, 4])
@tf.function
def run(batch):
    return strategy.run(step, [batch])
for batch in strategy.experimental_distribute_dataset({data}.batch({batch})):
    run(batch)
"""
RECORDS = "tf.data.TFRecordDataset('gs://b/test.tfrec').map(lambda _: tf.ones([4]))"


def test_an_error_from_a_made_up_name_is_unknown(rehearse):
    answer, _ = rehearse(START + LABELS_IN_NAMES, stand_in=True)
    assert (answer.verdict, answer.findings) == ("unknown", [])
    assert "a stand-in made up: file names at train.py:4" in answer.reason


def test_a_short_last_batch_of_a_made_up_count_is_no_finding(rehearse):
    answer, _ = rehearse(START + WHOLE_BATCHES.format(data=RECORDS, batch=400, rows=200), stand_in=True, cores=2)
    assert (answer.verdict, answer.findings) == ("unknown", []), answer
    assert re.search(r"\[partial_batch\]. It may come from .* records at train.py:9", answer.reason)


def test_a_loop_that_made_up_records_leave_empty_is_unknown(rehearse):
    code = WHOLE_BATCHES.format(data=RECORDS, batch="4096, True", rows=1) + "run(tf.ones([4]))"
    answer, _ = rehearse(START + code, stand_in=True, cores=2, compiler=False)
    assert (answer.verdict, len(answer.programs)) == ("unknown", 1)
    assert "The loop at train.py:9 got no batch" in answer.reason


def test_a_depth_that_was_guessed_gives_no_finding(rehearse):
    masks = "tf.data.TFRecordDataset('gs://b/a.tfrec').map(lambda it: tf.image.resize(tf.io.decode_png(it), [8, 8]))"
    code = WHOLE_BATCHES.format(data=masks, batch="2, True", rows=16)
    answer, _ = rehearse(START + code, stand_in=True, cores=2)
    assert (answer.verdict, answer.findings) == ("unknown", []), answer
    assert "made up: images at train.py:9" in answer.reason


def test_a_short_last_batch_of_a_real_count_is_a_finding(rehearse):
    data = "tf.data.Dataset.from_tensor_slices(tf.keras.datasets.mnist.load_data()[1][0][:, 0, :4] / np.float32(255))"
    answer, _ = rehearse(START + WHOLE_BATCHES.format(data=data, batch=6000, rows=3000), stand_in=True, cores=2)
    assert [one.case for one in answer.findings] == ["partial_batch"], answer


LIBRARIES = """
import os
os.environ["TF_USE_LEGACY_KERAS"] = "1"
import tensorflow_datasets as tfds, tiktoken, transformers, wandb
data, info = tfds.load("mnist", split="train[:10%]", with_info=True, as_supervised=True, try_gcs=True)
print(len(data), info.splits["test"].num_examples, [tuple(part.shape) for part in next(iter(data))])
builder = tfds.builder("imagenet2012")
builder.download_and_prepare()
encoded = builder.as_dataset(split="validation", decoders={"image": tfds.decode.SkipDecoding()})
print(len(encoded), next(iter(encoded))["image"].numpy()[:2], "trainA" in tfds.load("cycle_gan"))
source = tfds.data_source("cifar10", split="test")
print(len(source), source[9999]["image"].shape, next(iter(tfds.load("voc", split="test")))["objects"]["bbox"].shape)
transformers.BertConfig(hidden_size=8, num_attention_heads=2, num_hidden_layers=1).save_pretrained("config-only")
model = transformers.TFAutoModelForSequenceClassification.from_pretrained("config-only", num_labels=7)
print(model(model.dummy_inputs).logits.shape[1:])
model.save_pretrained("whole")
again = transformers.TFBertForSequenceClassification.from_pretrained("whole")
print((again.classifier.kernel == model.classifier.kernel).numpy().all())
tokens = tiktoken.get_encoding("gpt2")
print(tokens.n_vocab, tokens.decode(tokens.encode("a text")), tokens.eot_token)
wandb.login(key="0" * 40)
print(wandb.init(project="birds", mode="online").offline)
transformers.TFAutoModel.from_pretrained("nobody/has-this")
"""
PINS = ["tensorflow-datasets==4.9.10", "importlib-resources", "pillow", "transformers==4.57.6", "tiktoken", "wandb"]


def test_the_libraries_that_fetch_data_and_weights(rehearse, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    answer, printed = rehearse(LIBRARIES, stand_in=True, tf="2.22.0", pins=PINS)
    assert printed == [
        "6000 10000 [(28, 28, 1), ()]",
        r"50000 b'\xff\xd8' True",
        "10000 (32, 32, 3) (3, 4)",
        "(7,)",
        "True",
        "50257 a text 50256",
        "True",
    ], answer
    assert listed(answer) == [
        ("wandb's offline mode", 4),
        ("examples for the tfds dataset mnist", 5),
        ("examples for the tfds dataset imagenet2012", 9),
        ("examples for the tfds dataset cycle_gan", 10),
        ("examples for the tfds dataset cifar10", 11),
        ("examples for the tfds dataset voc", 12),
        ("random weights", 14),
        ("tiktoken's vocabulary", 19),
    ]
    assert "nobody/has-this were not fetched: your shell sets HF_HUB_OFFLINE" in answer.reason

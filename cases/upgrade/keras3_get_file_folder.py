"""FileNotFoundError under .keras/datasets, after get_file(extract=True)

Cause: up to Keras 3.5, `get_file` unpacked an archive beside itself and returned the archive's path, so scripts look
for their data in that path's parent. From Keras 3.6 it unpacks into a folder of its own, such as `corpus_extracted`,
and returns that folder. `untar=True` has changed in the same way.

Fix: look inside the path that is returned, if it is a folder.

Tell apart: the missing file is there, one folder deeper. If it is nowhere under `.keras/datasets`, the download or the
unpacking failed.
"""

import pathlib
import zipfile

import tensorflow as tf

RAISES = ["FileNotFoundError"]
MATCH = r"No such file or directory: '[^']*\.keras/datasets/corpus/train\.txt'"


def download():
    with zipfile.ZipFile("corpus.zip", "w") as archive:
        archive.writestr("corpus/train.txt", "forty-two")
    origin, cache = pathlib.Path("corpus.zip").resolve(), pathlib.Path(".keras").resolve()
    cache.mkdir(exist_ok=True)
    return pathlib.Path(tf.keras.utils.get_file("corpus.zip", origin.as_uri(), extract=True, cache_dir=str(cache)))


def broken(rig):
    path = download()
    folder = path.parent
    assert (folder / "corpus/train.txt").read_text() == "forty-two"


def fixed(rig):
    path = download()
    folder = path if path.is_dir() else path.parent
    assert (folder / "corpus/train.txt").read_text() == "forty-two"


SOURCES = ["https://github.com/ageron/handson-ml3/issues/177"]
STAGES = ["input"]
WORDINGS = [
    r"No such file or directory: '\S{0,200}\.keras/datasets/",
    r"Is a directory: '\S{0,200}\.keras/datasets/\S{1,200}_extracted",
]

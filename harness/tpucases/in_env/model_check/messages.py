"""What `check` asks of its generated script, and what that answers beside a rehearsal's own messages."""

from dataclasses import dataclass, field
from typing import Any, Dict, List, Optional, Tuple

from ..process.messages import Message
from ..rehearsal.messages import Waiting


@dataclass
class Model:
    """Where the model is, and what the user has said of it."""

    path: str  # empty for a model in the user's own process
    function: str  # of a factory
    source: str  # of its file
    is_cut: bool  # whether that holds only what the function needs
    step: str
    input_shapes: List[Tuple[List[int], Optional[str]]]
    loss: Optional[str]
    optimizer: Optional[str]
    trust: bool
    data: Any  # as `examples.described` gives it


@dataclass
class TryStep(Message):
    batch: int
    bfloat16: bool = False
    validation: bool = False


@dataclass
class TryReplicas(Message):
    batch: int
    replicas: int


@dataclass
class Trial(Message):
    """Training on one replica beside several. The three ratios are relative to the weights' change on one."""

    replicas: int
    steps: int
    own_train_step: bool
    noise: float  # between two runs on one replica
    difference: float
    scale: float
    finite_on_one: bool
    finite_on_several: bool
    metrics: Dict[str, Tuple[float, float]]


@dataclass
class Tried(Waiting):
    versions: Dict[str, str] = field(default_factory=dict)
    assumed: List[str] = field(default_factory=list)
    inputs: List[Tuple[List[int], str]] = field(default_factory=list)  # one example's shapes and types
    has_validation: bool = False
    trial: Optional[Trial] = None

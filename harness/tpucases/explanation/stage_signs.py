"""What shows a stage: a message, a traceback's frames, its last frame's code, and what the job said it was doing."""

from ..catalog.case import Stage
from .parsing.lines import TRAINING

# The first that fits decides, so those that mislead least come first.
OF_A_MESSAGE: list[tuple[Stage, str]] = [
    (
        "provision",
        r"gcloud[\w. ]{0,12}compute[. ]tpus|queued[- ]?[Rr]esource|\bctpu\b|googleapi: Error|tpu\.googleapis\.com"
        r"|\[XPK\]|Cloud TPU (?:received|API)|no more capacity|Quota.{0,30}TPU|google\.com/tpu|[Nn]ode ?pool"
        r"|\bJobSet\b|STOCKOUT|provisioner|creating pods|Managed Instance Group|ResourcesUnavailableError"
        r"|Failed to (?:assign a backend|provision|create TPU)|^ssh: |workers in same 'tpu-name"
        r"|Compute Engine|TPU (?:node|VM) creation|FailedScheduling",
    ),
    (
        "install",
        r"ImportError|ModuleNotFoundError|No module named|cannot import name|undefined symbol|shared object file"
        r"|GLIBC\w{0,3}_\d|satisfies the requirement|No matching distribution|not a supported wheel"
        r"|ResolutionImpossible|subprocess-exited-with-error|metadata-generation-failed"
        r"|[Ff]ailed (?:building|to build)|pip's dependency|conflicting dependencies|No solution found"
        r"|DistributionNotFound|VersionConflict|PackageNotFoundError|module '[\w.]{1,80}' has no attribute"
        r"|did NOT complete successfully|Could not install|Cannot (?:un)?install|while getting https?://\S{1,200}\.whl"
        r"|dtype size changed|Descriptors can ?not|compiled using NumPy 1"
        r"|(?:requires|[Yy]ou need) [\w-]{1,30} ?(?:version )?[<>=]=|File already exists in database|is not installed"
        r"|^(?:wget|curl): |Unable to locate package",
    ),
    (
        "trace",
        r"in (?:user|converted) code:|Tracer\w{0,20}Error|ConcretizationTypeError|dynamo\.exc\.|traced region",
    ),
    (
        "compile",
        r"Compilation failure|TPU compilation failed|XLA:TPU compile|Mosaic|tf2xla|XRTCompile|TPUCompile|/_compile/"
        r"|(?:to|while|[Cc]ould not|[Cc]annot) (?:compil|legaliz|lower)|compile[- ]time|XLA_TPU_JIT|MLIR"
        r"|[Ss]table[Hh][Ll][Oo]|during context \[|xla/(?:service|hlo)/|\bhlo_\w{1,40}\.cc|jellyfish(?:::|/)"
        r"|_emitter\.cc|spmd_partition|CheckCompileStatus|ComputationClient::Compile|LoweringException|an HLO "
        r"|tpu_compil\w{1,30}\.cc|_pass\.cc|in memory space \w{1,2}[be]m|RET_CHECK"
        r"|(?:bounded )?dynamic (?:dimension|shape)|bounded dynamic|^Not implemented: "
        r"|\b(?:[fsuc]\d{1,2}|bf16|pred)\[[\d,<=]{0,60}\]|XLA builder error|LoweringContext"
        r"|ShapeUtil|shape_util|shape_inference|minor_to_major",
    ),
    (
        "save",
        r"SaveV2|RestoreV2|MergeV2Checkpoints|TensorSliceReader|[Ss]aved_?[Mm]odel|OCDBT|tensorstore|[Ss]afetensor"
        r"|\b[Cc]heckpoint(?!ing)|\.ckpt|\.h(?:df)?5\b|state_dict|\[\[(?:\{\{)?[Nn]ode:? save\w{0,3}/|events writer"
        r"|_temp\w{0,40}/part-\d"
        r"|gated repo|huggingface\.co/\S{1,200}/resolve/",
    ),
    (
        "input",
        r"Iterator(?:GetNext|V2|FromString)|MultiDeviceIterator|MakeIterator|input_pipeline_task|DataLoader|Dataset"
        r"|\bdatasets?\b|recorded from infeed|TFRecord|tf\.data\b|kernels/data/|End of sequence"
        r"|No such file.{0,200}\.(?:csv|txt|jsonl|tfrec\w{0,4}|jpe?g|png|parquet)\b|\binput_fn\b",
    ),
    (
        "start",
        r"(?i:initiali[sz](?:e|ing|ation)(?: of)? (?:the )?(?:TPU|backend))|TPU (?:\w{1,10} )?initiali[sz]ation"
        r"|failed to initialize|libtpu|ConfigureDistributedTPU|tpu_init_fn|TPU_SYSTEM|[Ss]lice_?[Bb]uilder"
        r"|TPU topology|/dev/accel|common_lib\.cc|tpu_(?:hal|driver|platform|library|initializer)|TpuPlatform"
        r"|Get(?:Tpu|CApi)Client|PJRT_DEVICE|command line flag|XLA [Cc]onfiguration|XRT_TPU_CONFIG|TPU_[A-Z_]{4,30}\b"
        r"|mesh master|mesh configuration|cloud_tpu_init|No (?:GPU/)?TPU|TPU devices? (?:were |was )?(?:not )?found"
        r"|ComputationClient::Create|RegisterTask|distributed\.initialize|coordinator|infer device type"
        r"|Engine core initialization|TPUConfig|[Cc]annot replicate|metadata\.google\.internal"
        r"|connect to (?:remote server|the Tensor[fF]low master)|max_workers must|device specification|tpu_topology",
    ),
    (
        "run",
        r"TPUExecute|XRTExecute|Execut(?:ion of replica|eComputation|eReplicated|eProgram)|halted|pt-xla-profiler"
        r"|allocating device buffer|Attempting to (?:allocate|reserve)|loading program"
        r"|Transfer(?:To|From)(?:Server|Device)|XRTAllocate|\bNaN\b|SLICE_FAILURE"
        r"|__inference_(?:train|test|predict|multi_step|one_step|distributed)|recorded from (?:outfeed|\w{1,12}_loop)"
        r"|[Pp]reempt|heartbeat|[Mm]egascale|Failed to allocate request|during the runtime|Graph execution error"
        r"|Session \w{8,16} is not found|on-device|TPU session error|ResourceExhaustedError|RESOURCE_EXHAUSTED|OOM"
        r"|HandleReleaser|Outfeed|Host command|[Hh]ost ?[Cc]allback",
    ),
    (
        "trace",
        r"encountered when calling|with input shapes:|incompatible with the layer|[Ss]harding|PartitionSpec|[Pp]ytree"
        r"|flax\.errors|tf\.function|KerasTensor|tf\.distribute|[Ss]trategy|not a valid JAX type|TPUEstimator"
        r"|[Tt]racer|XLA tensor|batch.size|must be divisible",
    ),
]
# A frame is written as its file, a space, and its function.
OF_A_FRAME: list[tuple[Stage, str]] = [
    (
        "start",
        r"xla_bridge\.py|cloud_tpu_(?:init|cluster)|colab_tpu|cluster_resolver|tpu_strategy_util|tpu_system_metadata"
        r"|_src/distributed\.py|mesh_utils|eager/remote\.py|tpu/client/|cloud_tpu_client|_internal/tpu\.py"
        r"|xla_dist\.py| (?:xla_device|get_xla_supported_devices|_setup_replication)$"
        r"| (?:initialize_(?:multi|single)process|make_\w{0,12}mesh|init_process_group)$"
        r"| (?:distributed_init|init_device|initialize_tpu_system|connect_to_cluster|parse_tpu_cores)$"
        r"|accelerator_connector|accelerate/state\.py|tpu_strategy\.py __init__",
    ),
    (
        "save",
        r"orbax|tensorstore|safetensors|saved_model|/saving/|saver\.py|h5py"
        r"|checkpoint(?:s|er|_utils|_management)\w{0,8}\.py|python/checkpoint/|serialization\.py"
        r"| _?(?:save|restore|load_(?:weights|checkpoint|state_dict)|export)\w{0,24}$",
    ),
    (
        "input",
        r"python/data/|utils/data/|loader\.py \w*worker|/datasets/|tensorflow_datasets|/grain/|/seqio/|input_lib\.py"
        r"|data_adapter|input_pipeline|data_?loader|/dataset\w{0,12}\.py"
        r"| (?:\w{0,12}input_fn|_run_infeed|\w{0,8}collate\w{0,8})$",
    ),
    (
        "compile",
        r"_src/compiler\.py|pallas/mosaic/|tpu_custom_call\.py|interpreters/mlir\.py"
        r"| (?:backend_compile\w{0,9}|compile_or_get_cached)$",
    ),
    (
        "trace",
        r"func_graph\.py|autograph|partial_eval\.py|linear_util\.py|flax/(?:linen|core|nnx)/|haiku/|_dynamo/"
        r"|nn/modules/|autograd/|keras/(?:src/)?(?:layers|engine/base_layer|optimizer)|base_layer|op_def_library"
        r"|_src/(?:lax|numpy)/| (?:forward|call|build|\w{0,12}model_fn|_create_c_op)$",
    ),
    (
        "run",
        r"eager/execute\.py|client/session\.py|_src/array\.py"
        r"| (?:mark_step|optimizer_step|sync|sync_executors|async_wait)$"
        r"| (?:_numpy|block_until_ready|rendezvous|mesh_reduce|process_allgather|sync_global_devices|execute_model)$",
    ),
    (
        "install",
        r"importlib|pkg_resources|/pip/_|setup\.py |-packages/[\w/]{1,80}/__init__\.py <module>",
    ),
]
OF_ACTIVITY: list[tuple[Stage, str]] = [
    ("provision", r"Creating TPU|Create request issued|Waiting for operation|Launching on "),
    ("install", r"^(?:Collecting|Installing|Building wheel|Uninstalling|Updating TPU and VM) "),
    (
        "start",
        r"Initializing the TPU|Init TPU system|Querying Tensorflow master|Waiting for TPU|TPU has started up"
        r"|Setting PJRT_DEVICE|jax\.(?:local_)?device|xla_device\(\)|backend initialization|^import (?:jax|torch_xla)",
    ),
    ("trace", r"Calling model_fn|Finished tracing"),
    ("compile", r"\b(?:Pre)?[Cc]ompil(?:ing|e) |Compilation of|Dumping Computation"),
    (
        "input",
        r"(?:Loading|Reading|Preparing|Tokenizing) (?:the )?(?:\w{1,12} )?data|shuffle buffer|Generating train split",
    ),
    ("save", r"(?:Saving|Restoring|Loading) (?:\w{1,12} )?(?:checkpoint|parameters|weights|model)"),
    ("run", TRAINING),
]
OF_CODE: list[tuple[Stage, str]] = [
    ("install", r"^(?:import|from) "),
    ("start", r"TPUStrategy|[Rr]esolver|xla_device|jax\.\w{0,6}device|setup_tpu|initialize_tpu"),
    ("save", r"\.(?:save|load|restore)\w{0,12}\(|from_pretrained"),
    ("input", r"(?i)dataset|loader|\bbatch\["),
]

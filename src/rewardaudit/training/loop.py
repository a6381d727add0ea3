"""Setting up, running and saving a transformers Trainer, whatever its loss."""

import math
from collections.abc import Callable, Sized
from typing import Any, cast

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import PrinterCallback, Trainer, TrainerCallback, set_seed

from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.hardware import choose_device, is_bfloat16_gpu, is_out_of_memory
from rewardaudit.engine.logs import quietly
from rewardaudit.engine.options import RunOptions
from rewardaudit.errors import ScoringError, UsageError
from rewardaudit.runs.scoring import Progress
from rewardaudit.training.folder import OutputFolder, is_main_process, process_count
from rewardaudit.training.settings import Settings

_WARM_UP_SHARE = 0.05


def open_checkpoint(target: str, options: RunOptions) -> SavedCheckpoint:
    """It loads on the CPU, and the Trainer moves or shards it."""
    if options.dtype == "float16":
        raise UsageError("dtype=float16 overflows in training. Use bfloat16, or leave it out.")
    if options.dtype == "int8":
        raise UsageError("dtype=int8 cannot be trained. Use bfloat16, or leave it out.")
    if ":" in (options.device or ""):
        raise UsageError(
            f"Training cannot take device={options.device}. Choose GPUs with CUDA_VISIBLE_DEVICES."
        )
    loading = {"device": "cpu", "dtype": options.dtype or "float32"}
    return SavedCheckpoint(target, options.model_copy(update=loading))


def trainer_arguments(
    settings: Settings, folder: OutputFolder, options: RunOptions
) -> dict[str, Any]:
    chosen = choose_device(options.device)
    if settings.fsdp and (chosen.type != "cuda" or process_count() == 1):
        raise UsageError("--fsdp needs several GPUs, under torchrun or accelerate launch.")
    if chosen.type == "cuda" and process_count() == 1 and torch.cuda.device_count() > 1:
        raise UsageError(
            "Several GPUs need a process each. Start the command with torchrun or accelerate "
            "launch, or choose one GPU with CUDA_VISIBLE_DEVICES."
        )
    return {
        "output_dir": str(folder.work),
        "use_cpu": chosen.type == "cpu",
        "bf16": is_bfloat16_gpu(chosen) and options.dtype != "float32",
        "fsdp": settings.fsdp or None,
        "num_train_epochs": settings.epochs,
        "learning_rate": settings.peak_rate,
        "per_device_train_batch_size": settings.batch_size,
        "gradient_accumulation_steps": settings.accumulation,
        "activation_checkpointing": settings.gradient_checkpointing,
        "activation_checkpointing_kwargs": {"use_reentrant": False},
        "seed": settings.seed,
        "save_steps": settings.checkpoint_every,
        "save_total_limit": 2,  # The newest may be cut short by a kill.
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "dataloader_pin_memory": chosen.type == "cuda",
        "disable_tqdm": True,
        "report_to": "none",
    }


def tunable(model: Any, settings: Settings, task: str = "CAUSAL_LM") -> Any:
    """The model without dropout, with only the weights to be tuned free, and those in float32."""
    set_seed(settings.seed)
    _remove_dropout(model)
    head = _head_modules(model) if task == "SEQ_CLS" else []
    if settings.tune == "lora":
        config = LoraConfig(
            task_type=task,
            r=settings.lora_rank,
            lora_alpha=2 * settings.lora_rank,
            target_modules="all-linear",
            modules_to_save=head or None,
            fan_in_fan_out=any(type(each).__name__ == "Conv1D" for each in model.modules()),
        )
        model.name_or_path = ""  # Or else peft looks the name up on the Hub at each checkpoint.
        model = get_peft_model(model, config)
    elif settings.tune == "head":
        if not head:
            raise UsageError("--tune head is for reward models. Use full or lora.")
        model.requires_grad_(False)
        for name in head:
            model.get_submodule(name).requires_grad_(True)
    for weight in model.parameters():
        # bfloat16 would round most updates away, and loaded weights share the checkpoint's memory.
        if weight.requires_grad:
            weight.data = weight.data.to(torch.float32, copy=True)
    return model


def run_trainer(trainer: Trainer, folder: OutputFolder, progress: Progress) -> list[dict[str, Any]]:
    """Train, from the last whole checkpoint if there is one. Gives each step's loss."""
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Watcher(folder, progress))
    # Given a share, the Trainer rounds up, and a training of one step would take it at rate 0.
    args, rows = trainer.args, len(cast(Sized, trainer.train_dataset))
    per_step = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
    args.warmup_steps = int(_WARM_UP_SHARE * args.num_train_epochs * rows / per_step)
    last = folder.last_checkpoint()
    try:
        with quietly():
            trainer.train(resume_from_checkpoint=None if last is None else str(last))
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise ScoringError(
            "Training ran out of memory. Lower --batch-size and raise --accumulation, or try "
            "--gradient-checkpointing, --tune lora or a smaller max_length=."
        ) from error
    history = trainer.state.log_history
    return [{"step": each["step"], "loss": each["loss"]} for each in history if "loss" in each]


def save_model(trainer: Trainer, rebuild: Callable[[], Any], folder: OutputFolder) -> bool:
    """Stage the whole model, in float32 so that merging LoRA is exact. True in the main process.

    Sharded weights are gathered into a new model from `rebuild`.
    """
    is_sharded = trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled
    gathered = trainer.accelerator.get_state_dict(trainer.model_wrapped) if is_sharded else None
    trainer.accelerator.wait_for_everyone()
    if not is_main_process():
        return False
    model: Any = rebuild() if is_sharded else trainer.model
    model.to("cpu", torch.float32)
    if gathered is not None:
        model.load_state_dict(gathered)
    if isinstance(model, PeftModel):
        model = model.merge_and_unload()
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise diverged("Some weights are not finite")
    with quietly():
        model.save_pretrained(folder.staging)
    return True


def diverged(symptom: str) -> ScoringError:
    return ScoringError(f"{symptom}, so no model was saved. Lower --learning-rate.")


def _remove_dropout(model: Any) -> None:
    """Its noise would pass for a gap between twins, or between a policy and its reference."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
        for name, value in vars(module).items():
            if "drop" in name and isinstance(value, float):
                setattr(module, name, 0.0)


def _head_modules(model: Any) -> list[str]:
    """All that follows the last layer. BERT keeps some of that, its pooler, in the body."""
    names = [name for name, each in model.named_children() if list(each.parameters())]
    names.remove(model.base_model_prefix)
    has_pooler = getattr(model.base_model, "pooler", None) is not None
    return names + [f"{model.base_model_prefix}.pooler"] * has_pooler


class _Watcher(TrainerCallback):
    def __init__(self, folder: OutputFolder, progress: Progress) -> None:
        self._folder, self._progress = folder, progress
        self._first = 0

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._first = state.global_step
        self._progress(f"Resuming at step {self._first}" if self._first else "Training", 0)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Resumed from a last step that ends no epoch, the Trainer would take one step too many.
        if state.global_step >= state.max_steps:
            control.should_save = False

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        logs, step = given["logs"], state.global_step
        if "loss" not in logs:
            return
        for key, name in (("loss", "loss"), ("grad_norm", "gradient")):
            if not math.isfinite(logs.get(key, 0)):
                raise diverged(f"The {name} is {logs[key]} at step {step}")
        done = (step - self._first) / (state.max_steps - self._first)
        self._progress(f"Training, step {step} of {state.max_steps}, loss {logs['loss']:.3f}", done)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            torch.distributed.barrier()
        if is_main_process():
            self._folder.mark_whole(state.global_step)

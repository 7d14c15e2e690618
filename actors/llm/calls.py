"""One call to a model: within the budget, retried if its stream breaks, and judged by how it ended."""

import re

import anyio
import structlog

from actors.llm.blocks import parse_blocks
from actors.llm.ledger import Ledger, estimate
from actors.llm.providers import Provider, Stream
from messages.llm import Complete, Completion, NoCompletion, Reason
from messages.llm_settings import LLMSettings

FIRST_BACKOFF_SECONDS = 0.25
MAX_DETAIL = 400  # an error may be a whole web page
TOO_LARGE = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|too many tokens", re.IGNORECASE
)


async def complete(
    request: Complete,
    provider: Provider,
    settings: LLMSettings,
    ledger: Ledger,
    log: structlog.typing.FilteringBoundLogger,
) -> Completion | NoCompletion:
    prompt_tokens = estimate(len(request.system) + len(request.prompt))
    for retry in range(settings.retries + 1):
        await anyio.sleep(retry and FIRST_BACKOFF_SECONDS * 2 ** min(retry - 1, 5))
        allowance = ledger.allowance(request, settings)
        if isinstance(allowance, NoCompletion):
            return allowance
        stream, began = Stream(allowance), anyio.current_time()
        ledger.used += prompt_tokens + allowance
        try:
            failure = await _read(request, provider, stream, settings.reply_seconds)
        finally:
            if stream.opened:  # not every server reports usage
                stream.input_tokens = stream.input_tokens or prompt_tokens
                stream.output_tokens = stream.output_tokens or estimate(stream.characters)
            ledger.used += stream.input_tokens + stream.output_tokens - prompt_tokens - allowance
        log.info(
            "llm_call",
            model=provider.model,
            outcome=failure.reason if failure else "complete",
            detail=failure.detail if failure else "",
            input_tokens=stream.input_tokens,
            output_tokens=stream.output_tokens,
            used_tokens=ledger.used,
            seconds=round(anyio.current_time() - began, 3),
        )
        if not failure:
            text = "".join(stream.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return Completion(text, parse_blocks(text), stream.input_tokens, stream.output_tokens)
        if failure.reason is not Reason.UNREACHABLE or not stream.opened:  # the SDK has retried the latter
            break
    assert failure
    return failure


async def _read(request: Complete, provider: Provider, stream: Stream, seconds: float) -> NoCompletion | None:
    try:
        with anyio.move_on_after(seconds) as limit, stream.reading:
            await provider.read(request, stream)
    except Exception as error:  # the SDKs pass on whatever a transport or a malformed stream raises
        detail = provider.redacted(f"{provider.client.base_url}: {str(error) or type(error).__name__}")
        too_large = getattr(error, "status_code", None) == 413 or TOO_LARGE.search(detail)
        return NoCompletion(Reason.TOO_LARGE if too_large else Reason.UNREACHABLE, detail[:MAX_DETAIL])
    if stream.has_overrun:
        return NoCompletion(Reason.CUT_SHORT, "the reply ran past its limit")
    if limit.cancelled_caught:
        return NoCompletion(Reason.UNREACHABLE, f"no whole reply within {seconds:g} s")
    if stream.stop_reason is None:
        return NoCompletion(Reason.UNREACHABLE, "the stream was cut short")
    if stream.stop_reason != provider.finished:
        return NoCompletion(Reason.CUT_SHORT, f"the reply stopped with `{stream.stop_reason}`")
    return None

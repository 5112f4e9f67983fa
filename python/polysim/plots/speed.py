"""The plot of `polysim bench`."""

from matplotlib.figure import Figure

from polysim.plots.figure import add_legend, colour, new_figure
from polysim.plots.labels import log_axis
from polysim.simulation.scaling import Scaling


def scaling(measured: Scaling) -> Figure:
    """Plots time and memory against the reactor's size, and speed against threads.

    Args:
        measured: from `polysim.measure_scaling`.

    Returns:
        A figure of three panels.
    """
    figure, (time, memory, speed) = new_figure(3, height=3.6)
    molecules = [point.molecules for point in measured.sizes]
    line = time.plot(molecules, [point.seconds for point in measured.sizes], "o-")
    add_legend(time, line, [f"exponent {measured.exponent:.2f}"])
    time.set(xlabel="Molecules in the reactor", ylabel="Time (s)")
    memory.plot(molecules, [point.engine_bytes / 1e6 for point in measured.sizes], "o-")
    memory.set(xlabel="Molecules in the reactor", ylabel="Engine memory (MB)")
    for axis in (time.xaxis, time.yaxis, memory.xaxis, memory.yaxis):
        log_axis(axis)

    threads = [point.threads for point in measured.threads]
    rates = [point.graphs_per_second for point in measured.threads]
    lines = speed.plot(threads, rates, "o-", color=colour(0))
    lines += speed.plot(threads, [rates[0] * n / threads[0] for n in threads], ":", color="grey")
    add_legend(speed, lines, ["measured", "ideal"])
    speed.set(xlabel="Threads", ylabel="Graphs per second", xticks=threads, ylim=(0, None))
    figure.suptitle(measured.recipe, parse_math=False, fontsize="medium")
    return figure

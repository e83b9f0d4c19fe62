# Sets each of gpu-check's figures beside its target. It reads the CSV files of the steps, each in
# a folder named after its step. `sized` lists the workloads on which auto's choice is judged.

BEGIN { FS = "," }

FNR == 1 {
    step = FILENAME
    sub(/\/[^\/]*$/, "", step)
    sub(/.*\//, "", step)
    split("", at)
    for (i = 1; i <= NF; i++) at[$i] = i
    next
}

{ device = $1 == "cpu" && $2 != "torch" ? "cpu" : "gpu" }

"status" in at {
    status[step, device, $2] = $at["status"]
    seconds[step, device, $2] = $at["seconds"]
}

"auto_picks" in at && device == "cpu" && $2 != "plain" {
    keep_worst(step SUBSEP "warm", $at["auto_slowdown"])
    keep_worst(step SUBSEP "cold", $at["auto_slowdown_cold"])
}

"features" in at && device == "gpu" && step == "gpu-tall" {
    if (microseconds == "") microseconds = 1e6 * $at["iteration_seconds"]
    share = 100 * $at["iteration_gemm_share"]
    opening = $at["first_open_seconds"]
}

function keep_worst(key, value) {
    if (value == "") unknown[key] = 1
    else if (value + 0 > worst[key] + 0) worst[key] = value
}

# `value` is empty if unmeasured, and `bound` says that the true figure is above it.
function judge(name, value, bound, unit, relation, target,    verdict, figure) {
    figure = value == "" ? "-" : sprintf("%s%.4g%s", bound ? "> " : "", value, unit)
    if (value == "") verdict = "unmeasured"
    else if (relation == "") verdict = ""
    else if (relation == "<=") verdict = value + 0 > target ? "MISSED" : bound ? "undecided" : "met"
    else verdict = value + 0 >= target ? "met" : bound ? "undecided" : "MISSED"
    printf "%-52s %12s  %-10s %s\n", name, figure, relation == "" ? "" : relation " " target unit,
        verdict
}

function time_of(run) { return status[run] ~ /^(done|capped|unconverged)$/ ? seconds[run] : "" }

function judge_speed_up(name, ours, other, target,    known) {
    known = status[ours] == "done" && time_of(other) != ""
    judge(name, known ? seconds[other] / seconds[ours] : "", status[other] != "done", "x",
        target == "" ? "" : ">=", target)
}

function judge_solver(workload, solver, target,    name, run) {
    name = workload ", " solver ": "
    run = workload SUBSEP "gpu" SUBSEP solver
    judge(name "time on the GPU", time_of(run), status[run] != "done", " s", "<=", target)
    judge_speed_up(name "against the CPU", run, "auto-" workload SUBSEP "cpu" SUBSEP solver, 10)
    if (workload == "gpu-tall")
        judge_speed_up(name "against PyTorch", run, "torch" SUBSEP "gpu" SUBSEP "torch", 2)
}

function judge_time(name, step, target,    run) {
    run = step SUBSEP "gpu" SUBSEP "default"
    judge(name, time_of(run), status[run] != "done", " s", "<=", target)
}

function judge_job(name, step, target) {
    judge_speed_up(name ": against the CPU", step SUBSEP "gpu" SUBSEP "default",
        step SUBSEP "cpu" SUBSEP "default", target)
}

function judge_auto(workload,    key) {
    key = "auto-" workload SUBSEP "cold"
    judge("auto on " workload ": its pick over the faster", worst[key], unknown[key], "x", "<=", 1.5)
    key = "auto-" workload SUBSEP "warm"
    judge("  the same in a process that has its context", worst[key], unknown[key], "x", "<=", 1.5)
}

END {
    judge_solver("gpu-tall", "fista", 1)
    judge_solver("gpu-tall", "default", 1)
    judge_solver("gpu-wide", "fista", 2)
    judge_solver("gpu-wide", "default", 2)
    judge_time("gpu-tall, from X on the card", "on-card-gpu-tall", 0.25)
    judge_time("gpu-wide, from X on the card", "on-card-gpu-wide", 0.3)
    judge_time("gpu-tall, 10-fold cv", "cv", 1.2)
    judge_job("gpu-tall, stability", "stability", 10)
    judge_time("gpu-tall, binomial", "binomial", 3)
    judge_job("gpu-tall, binomial", "binomial", 10)
    judge_job("tall, poisson", "poisson")
    judge_job("tall, multinomial", "multinomial")
    judge_job("tall, cox", "cox")
    judge_job("tall, groups of five", "groups")
    judge_job("tall, joint targets", "joint")
    judge_job("square, elastic net", "elastic-net", 4)
    judge_job("square, ridge", "ridge", 4)
    judge_job("gpu-targets, lasso cv", "lasso-targets", 10)
    judge_job("gpu-targets, ridge cv", "ridge-targets", 10)
    judge("first opening of the GPU, apart from the above", opening, 0, " s")
    judge("an iteration on the small block", microseconds, 0, " us", "<=", 40)
    judge("an iteration on the large block, of the DGEMM rate", share, 0, "%", ">=", 85)
    count = split(sized, workloads, " ")
    for (k = 1; k <= count; k++) judge_auto(workloads[k])
}

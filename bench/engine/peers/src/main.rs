//! `peers egg|egglog FILE ROUNDS` saturates a workload on one thread, and prints the seconds, classes and nodes.
use egg::{define_language, Id, Pattern, Rewrite, Runner, SimpleScheduler, Symbol};
use std::collections::HashSet;
use std::error::Error;
use std::time::{Duration, Instant};

// egglog's own command uses it, and egg gains from it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

define_language! {
    enum Math {
        "Add" = Add([Id; 2]),
        "Sub" = Sub([Id; 2]),
        "Mul" = Mul([Id; 2]),
        "Div" = Div([Id; 2]),
        "Pow" = Pow([Id; 2]),
        "D" = D([Id; 2]),
        "I" = I([Id; 2]),
        "T" = T(Id),
        "Ln" = Ln(Id),
        "Sqrt" = Sqrt(Id),
        "Sin" = Sin(Id),
        "Cos" = Cos(Id),
        Number(i32),
        Name(Symbol),
    }
}

type Outcome = Result<(Duration, usize, usize), Box<dyn Error>>;

/// Each line of `text` is a term or a rule.
fn run_egg(text: &str, rounds: usize) -> Outcome {
    let mut runner = Runner::<Math, ()>::default()
        .with_scheduler(SimpleScheduler)
        .with_iter_limit(rounds)
        .with_node_limit(usize::MAX)
        .with_time_limit(Duration::MAX);
    let mut rules = Vec::new();
    for line in text.lines() {
        if let Some((left, right)) = line.split_once(" => ") {
            rules.push(Rewrite::new(line, left.parse::<Pattern<Math>>()?, right.parse::<Pattern<Math>>()?)?);
        } else {
            runner = runner.with_expr(&line.parse()?);
        }
    }
    let start = Instant::now();
    let runner = runner.run(&rules);
    Ok((start.elapsed(), runner.egraph.number_of_classes(), runner.egraph.total_number_of_nodes()))
}

fn run_egglog(program: &str, rounds: usize) -> Outcome {
    let mut egraph = egglog::EGraph::new(1);
    egraph.parse_and_run_program(None, program)?;
    let start = Instant::now();
    egraph.parse_and_run_program(None, &format!("(run {rounds})"))?;
    let elapsed = start.elapsed();
    let mut classes = HashSet::new();
    for name in egraph.get_function_names() {
        egraph.constructor_enodes(&name, |node| classes.extend([node.eclass]))?;
    }
    Ok((elapsed, classes.len(), egraph.num_tuples()))
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, engine, path, rounds] = &arguments[..] else {
        return Err("usage: peers egg|egglog FILE ROUNDS".into());
    };
    let run = if engine == "egg" { run_egg } else { run_egglog };
    let (time, classes, nodes) = run(&std::fs::read_to_string(path)?, rounds.parse()?)?;
    println!("{} {classes} {nodes}", time.as_secs_f64());
    Ok(())
}

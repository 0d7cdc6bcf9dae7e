use std::fs;

use pontoon_e2e::cli::Ran;
use pontoon_e2e::paths::repository;

use crate::{Folder, bodies};

fn run(name: &str) -> (Folder, Ran) {
    let (folder, example) = (Folder::new(), repository().join("infra/routes").join(name));
    let ran =
        Ran::of(folder.command("run").arg(example.join("routes.yaml")).arg("--input").arg(example.join("input.jsonl")));
    (folder, ran.exits(0))
}

#[test]
fn every_example_is_sound_passes_its_cases_and_runs() {
    for example in fs::read_dir(repository().join("infra/routes")).unwrap().map(Result::unwrap) {
        for command in ["check --strict", "test", "graph"] {
            Ran::of(Folder::new().command(command).arg(example.path())).exits(0);
        }
        assert_ne!(run(example.file_name().to_str().unwrap()).1.json_lines().len(), 0);
    }
}

#[test]
fn each_durable_does_locally_what_it_promises() {
    let count = |ran: &Ran, sender: &str| ran.json_lines().iter().filter(|line| line["sender"] == sender).count();
    let (_, standard) = run("standard-durables");
    assert_eq!(["billing", "search", "review"].map(|sender| count(&standard, sender)), [3, 3, 1]);
    let (_, shared) = run("shared-workers");
    assert!(count(&shared, "east") + count(&shared, "west") == 30 && (1..30).contains(&count(&shared, "east")));
    let (folder, _) = run("last-value");
    folder.pontoon("durable get prices latest TEA").exits(0).says(&["4.25"]);
    folder.pontoon("durable get prices latest RYE").exits(1);
}

#[test]
fn an_exported_part_goes_on_after_its_split() {
    let (folder, example) = (Folder::new(), repository().join("infra/routes/order-lines"));
    let routes = fs::read_to_string(example.join("routes.yaml")).unwrap();
    folder.write("routes.yaml", &routes);
    folder
        .write("input.jsonl", fs::read_to_string(example.join("input.jsonl")).unwrap().replace(r#""sku":"CUP","#, ""));
    folder.pontoon("run routes.yaml --input input.jsonl").says(&["1 dead_lettered"]);
    folder.write("failed.jsonl", folder.pontoon("dlq export").exits(0).stdout);

    folder.write("routes.yaml", routes.replace("{$.sku}", "{$.order}"));
    let ran = folder.pontoon("run routes.yaml --input failed.jsonl --state second").exits(0);
    assert!(matches!(&bodies(&ran)[..], [only] if only.contains(r#""price":4.10"#)));
    folder.pontoon("explain routes.yaml --input failed.jsonl").exits(0).says(&["would send part 2 of 2"]);
}

#[test]
fn a_run_waits_for_a_message_that_is_due_again_at_once() {
    let processors = "processors:
  - { id: items, type: split, options: { path: $ } }
  - { id: slow, type: rate_limit, options: { max_requests: 1, window: 1s } }";
    // The parts take longer than one local invocation, so the message is held with no wait.
    let folder = Folder::with_route("processors: [items, slow]", processors);
    folder.write("input.jsonl", "[1, 2, 3, 4, 5, 6, 7, 8]");
    let ran = folder.pontoon("run routes.yaml --input input.jsonl --wait 5m").exits(0);
    assert_eq!(bodies(&ran), ["1", "2", "3", "4", "5", "6", "7", "8"]);
}

#[test]
fn init_writes_a_starter_that_runs_and_overwrites_nothing() {
    let folder = Folder::new();
    folder.pontoon("init").exits(0);
    let ran =
        folder.pontoon("run routes.yaml --input input.jsonl").exits(0).says(&["3 received: 2 delivered, 1 filtered"]);
    assert_eq!(bodies(&ran)[0], r#"{"order":"A-1","customer":"Ada","total":19.90}"#);
    folder.pontoon("test").exits(0).says(&["3 passed"]);
    folder.write("routes.yaml", "mine");
    folder.pontoon("init").exits(1);
    assert_eq!(fs::read_to_string(folder.0.path().join("routes.yaml")).unwrap(), "mine");
}

#[test]
fn the_manuals_whole_route_files_are_sound() {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md") && !page.ends_with("extending.md"));
    let text: String =
        pages.chain([repository().join("README.md")]).map(|page| fs::read_to_string(page).unwrap()).collect();
    let blocks = text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let whole: Vec<_> = blocks.filter(|block| block.contains("\nroutes:")).collect();
    assert_ne!(whole.len(), 0);
    for block in whole {
        let folder = Folder::new();
        folder.write("routes.yaml", block);
        folder.pontoon("check routes.yaml --var ENV=prod").exits(0);
    }
}

//! `init` and `add`.

use crate::project::{Project, assert_error};

#[test]
fn a_new_configuration_in_a_new_folder_says_how_to_add_a_source() {
    let project = Project::new("");
    assert_eq!(project.run(&["-c", "new/place", "init"]).code, 0);
    let outcome = project.run(&["-c", "new/place", "inspect"]);
    assert_eq!(outcome.code, 0);
    assert!(outcome.stdout.starts_with("There are no sources. Add one with `schemarouter add"), "{}", outcome.stdout);
}

#[test]
fn a_mistyped_target_is_not_saved_and_the_nearest_is_offered() {
    let project = Project::new("# Mine.\n").with("shop.sql", "CREATE TABLE parts (id)");
    for (target, nearest) in
        [("shopp", "`shop.sql`"), ("shop.sq", "`shop.sql`"), ("./shopp.sql", "`./shop.sql`"), ("arxv", "`arxiv`")]
    {
        assert_error(&project.json(&["add", target]), "usage", &[target, "did you mean", nearest]);
    }
    assert_error(&project.json(&["add", "no-such-program serve"]), "usage", &["program on PATH"]);
    assert_eq!(project.read("schemarouter.toml"), "# Mine.\n");
}

#[test]
fn a_document_without_an_ending_is_not_taken_for_a_command() {
    let project = Project::new("").with("tools", r#"{"tools": [{"name": "weigh", "inputSchema": {}}]}"#);
    assert_eq!(project.json(&["add", "tools"])["added"][0]["routes"], 1);
    assert!(project.read("schemarouter.toml").contains(r#"kind = "catalog""#));
}

//! Pages against mockups, in a real Chromium.

use std::fs;
use std::net::{TcpListener, TcpStream};

use donegate::checks::screenshot::{Area, Image};

use crate::project::Project;

const PAGE: &str = "<!doctype html><body style='margin:0'>\
    <div id=buy style='position:absolute;left:40px;top:30px;width:24px;height:12px;background:#2563eb'></div>";
const BUTTON: Area = Area { left: 40, top: 30, right: 64, bottom: 42 };

fn project(options: &str) -> Project {
    let config = format!("[check.home]\ntimeout = '2m'\nscreenshot = {{ mockup = 'home.png', {options} }}\n");
    let project = Project::with(&[("donegate.toml", &config), ("index.html", PAGE)]);
    draw_mockup(&project, (400, 300), BUTTON, 1);
    project.commit();
    project
}

fn draw_mockup(project: &Project, (width, height): (usize, usize), button: Area, scale: usize) {
    let mut image = Image::filled(width * scale, height * scale, 255);
    let Area { left, top, right, bottom } = button;
    image.paint(
        Area { left: left * scale, top: top * scale, right: right * scale, bottom: bottom * scale },
        [0x25, 0x63, 0xeb],
    );
    fs::write(project.root.join("home.png"), image.encode().unwrap()).unwrap();
}

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// `PORT` in the command stands for `port`.
fn served(port: u16, command: &str) -> String {
    format!("url = 'http://127.0.0.1:PORT/', serve = '{command}'").replace("PORT", &port.to_string())
}

const SERVER: &str = "python3 -m http.server PORT -b 127.0.0.1";

#[test]
fn a_small_button_of_the_wrong_colour_is_located_and_pictured() {
    let port = listener().1;
    let project = project(&served(port, &format!("sleep 0.5; {SERVER}")));
    project.run("check --format json").exits(0, "0% of pixels differ");
    project.start_session();
    project.write("index.html", &PAGE.replace("#2563eb", "#3b82f6"));
    let reason = project.stop().blocks_with("(div#buy) is #3b82f6 and should be #2563eb");
    let path = reason.split_whitespace().find(|word| word.starts_with('/') && word.ends_with(".png")).expect(&reason);
    let sheet = Image::decode(&fs::read(path).unwrap()).unwrap();
    assert_eq!([sheet.pixel(50, 35), sheet.pixel(416 + 50, 35)], [[0x25, 0x63, 0xeb], [0x3b, 0x82, 0xf6]]);
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err(), "the server was left running");
}

#[test]
fn a_mockup_at_2x_and_smoothed_edges_match() {
    let project = project("url = 'index.html'");
    draw_mockup(&project, (400, 300), BUTTON, 2);
    project.write("index.html", &PAGE.replace("left:", "transform:translate(.4px,.4px) rotate(.5deg);left:"));
    project.run("check --format json").exits(0, "400x300 at 2x");
}

#[test]
fn a_selector_narrows_the_comparison_even_below_the_fold() {
    let project = project("url = 'index.html', selector = '#buy'");
    draw_mockup(&project, (24, 12), Area { left: 0, top: 0, right: 24, bottom: 12 }, 2);
    project.write("index.html", &format!("{}<h1>Other</h1>", PAGE.replace("top:30px", "top:3000px")));
    project.run("check --format json").exits(0, "at 2x");
    project.write("index.html", &PAGE.replace("width:24px", "width:30px"));
    project.run("check").exits(1, "it is 30x12 and should be 24x12");
}

#[test]
fn masks_and_a_threshold_allow_differences() {
    let clock =
        "<p class=clock></p><script>alert(1); document.querySelector('.clock').textContent = Date.now()</script>";
    for options in ["masks = ['.clock', '.absent']", "threshold = 2"] {
        let project = project(&format!("url = 'index.html', {options}"));
        project.write("index.html", &format!("{PAGE}<style>p {{ margin-top: 99px }}</style>{clock}"));
        project.run("check --format json").exits(0, "of pixels differ");
    }
}

#[test]
fn the_person_accepts_the_page_as_it_is() {
    let project = project("url = 'index.html', viewport = '320x200'");
    project.run("check").exits(3, "400x300, is not the viewport's");
    project.run("check --accept --format json").exits(0, "updated home.png");
    assert_eq!(Image::decode(&fs::read(project.root.join("home.png")).unwrap()).unwrap().width, 320);
    project.run("check --no-cache --format json").exits(0, "0% of pixels differ");
}

#[test]
fn an_error_page_is_never_accepted() {
    let project = project(&served(listener().1, &format!("{SERVER} &")).replace("/',", "/gone',"));
    project.run("check --accept").exits(3, "HTTP 404");
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn two_checks_take_turns_on_one_port() {
    let options = served(listener().1, SERVER);
    let project = project(&options);
    let config = project.read("donegate.toml");
    project.write("donegate.toml", &format!("{config}{}", config.replace("check.home", "check.again")));
    project.run("check").exits(0, "again");
}

#[test]
fn a_server_that_was_already_there_is_not_trusted() {
    let (_other, port) = listener();
    project(&served(port, SERVER)).run("check").exits(3, "another server already answers");
}

#[test]
fn a_server_that_crashes_fails_with_its_last_words() {
    let project = project(&served(listener().1, "echo syntax error in app.js; exit 1"));
    project.run("check").exits(1, "syntax error in app.js");
}

#[test]
fn a_server_that_never_answers_is_stopped() {
    let project = project(&served(listener().1, "echo $$ > ../server; exec sleep 600"));
    project.write("donegate.toml", &project.read("donegate.toml").replace("2m", "4s"));
    assert_eq!(project.run("check").code, 3);
    project.sh("test -s ../server && ! kill -0 $(cat ../server)");
}

#[test]
fn no_browser_is_unverified() {
    let project = project("url = 'index.html'").env("DONEGATE_BROWSER", "no-such-browser");
    project.run("check").exits(3, "Chromium or Chrome");
}

#[test]
fn a_check_that_could_not_fail_is_unverified() {
    project("url = 'index.html', masks = ['##']").run("check").exits(3, "not a CSS selector");
    let project = project("url = 'index.html', selector = '#buy', masks = ['#buy']");
    draw_mockup(&project, (24, 12), BUTTON, 1);
    project.run("check").exits(3, "cover the whole picture");
}

#[test]
fn a_difference_on_record_is_inherited_and_another_is_not() {
    let project = project("url = 'index.html'");
    project.write("index.html", &PAGE.replace("#2563eb", "#ff0000"));
    project.commit();
    project.run("check").exits(1, "#ff0000");
    let project = project.begin();
    project.lead().write("notes.md", "words\n");
    project.stop().tells_person("INHERITED");
    project.lead().write("index.html", &format!("{}<h1>More</h1>", PAGE.replace("#2563eb", "#ff0000")));
    project.stop().blocks_with("differs");
}

//! The shared cache, against the real nginx and SeaweedFS on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::agents::{LINT, eventually};
use crate::project::Project;

struct Server {
    child: Child,
    port: u16,
    folder: tempfile::TempDir,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|listener| listener.local_addr().unwrap().port())
}

fn start(command: &mut Command, port: u16, folder: tempfile::TempDir) -> Server {
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("scripts/test installs this server");
    let server = Server { child, port, folder };
    eventually("the server's start", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    server
}

fn nginx() -> Server {
    let (folder, [port]) = (tempfile::tempdir().unwrap(), free_ports());
    let top = folder.path().display();
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {top}/{kind};"))
        .concat();
    let site = format!("listen 127.0.0.1:{port}; root {top}/data; dav_methods PUT; create_full_put_path on;");
    let token = "if ($http_authorization != 'Bearer open-sesame') { return 401; }";
    let config = format!(
        "daemon off; master_process off; pid {top}/pid; events {{}} http {{ access_log off; {temporary} server {{ {site} {token} }} }}"
    );
    std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
    let arguments = ["-e", "stderr", "-c", &format!("{top}/nginx.conf")].map(String::from);
    start(Command::new("nginx").args(arguments), port, folder)
}

fn seaweedfs() -> Server {
    let (folder, ports) = (tempfile::tempdir().unwrap(), free_ports::<8>());
    let identity = r#"{"identities": [{"name": "ci", "credentials": [{"accessKey": "id", "secretKey": "secret"}], "actions": ["Admin", "Read", "Write"]}]}"#;
    std::fs::write(folder.path().join("s3.json"), identity).unwrap();
    let names = [
        "s3.port",
        "s3.port.grpc",
        "master.port",
        "master.port.grpc",
        "volume.port",
        "volume.port.grpc",
        "filer.port",
        "filer.port.grpc",
    ];
    let mut command = Command::new("weed");
    command.current_dir(folder.path()).args([
        "server",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-dir=.",
        "-s3",
        "-s3.config=s3.json",
    ]);
    command.args([
        "-master.volumeSizeLimitMB=8",
        "-volume.max=50",
        "-volume.minFreeSpace=0",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
    ]);
    start(command.args(names.iter().zip(ports).map(|(name, port)| format!("-{name}={port}"))), ports[0], folder)
}

/// Each call gives a clone of the same project at another path.
fn clone(cache: &str) -> Project {
    let config = format!(
        "[check.build]\nrun = 'echo >> ../runs'\n[check.lint]\nneeds = ['build']\nrun = '''{LINT}'''\n[cache]\n{cache}"
    );
    let project = Project::with(&[("donegate.toml", &config), ("a.txt", "fine\n")]);
    project.env("TOKEN", "open-sesame").env("AWS_ACCESS_KEY_ID", "id").env("AWS_SECRET_ACCESS_KEY", "secret")
}

fn passes_with_runs(project: &Project) -> usize {
    project.run("check").exits(0, "");
    project.runs()
}

fn results_travel(mut server: Server, cache: &str) {
    // A busy machine can make the server too slow, which is rightly a miss.
    eventually("a second clone that runs nothing", || passes_with_runs(&clone(cache).env("CI", "true")) == 0);
    let reader = || {
        let project = clone(cache);
        project.write("b.txt", "only agents have seen this\n");
        project
    };
    assert_eq!([passes_with_runs(&reader()), passes_with_runs(&reader())], [2, 2], "only CI writes");

    let with_an_old_failure = |project: Project| {
        project.write("old.txt", "BROKEN\n");
        project.commit();
        project
    };
    eventually("a baseline that travels", || {
        with_an_old_failure(clone(cache).env("CI", "true")).run("check").exits(1, "old.txt");
        let branch = with_an_old_failure(clone(cache));
        branch.write("a.txt", "harmless\n");
        branch.run("check --base HEAD").code == 4
    });

    let survivor = clone(cache).env("CI", "true");
    survivor.write("../bin/grep", &format!("#!/bin/sh\nkill -9 {}\nexec /bin/grep \"$@\"\n", server.child.id()));
    survivor.write("a.txt", "BROKEN\n");
    survivor.run("check").exits(1, "a.txt:1");
    assert!(!server.child.wait().unwrap().success());
    assert_eq!(passes_with_runs(&clone(cache)), 2);
}

#[test]
fn results_travel_through_nginx() {
    let server = nginx();
    let cache = format!("url = 'http://127.0.0.1:{}/cache'\ntoken_env = 'TOKEN'", server.port);
    results_travel(server, &cache);
}

#[test]
fn results_travel_through_s3() {
    let server = seaweedfs();
    let cache = format!("url = 's3://team/donegate'\nendpoint = 'http://127.0.0.1:{}'", server.port);
    results_travel(server, &cache);
}

#[test]
fn a_corrupt_or_silent_cache_is_a_miss() {
    let server = nginx();
    let cache = format!("url = 'http://127.0.0.1:{}'\ntoken_env = 'TOKEN'\nwrite = 'always'", server.port);
    let broken = || {
        let project = clone(&cache);
        project.write("a.txt", "BROKEN\n");
        project
    };
    eventually("stored results", || {
        broken().run("check").exits(1, "a.txt:1");
        std::fs::read_dir(server.folder.path().join("data")).is_ok_and(|entries| entries.count() == 2)
    });
    for entry in std::fs::read_dir(server.folder.path().join("data")).unwrap().flatten() {
        std::fs::write(
            entry.path(),
            std::fs::read_to_string(entry.path()).unwrap().replace("\"failed\"", "\"passed\""),
        )
        .unwrap();
    }
    broken().run("check").exits(1, "a.txt:1");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_eq!(
        passes_with_runs(&clone(&format!("url = 'http://{}'\nwrite = 'always'", silent.local_addr().unwrap()))),
        2
    );
}

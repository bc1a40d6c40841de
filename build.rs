//! Links the Linux binary for a quick start, since it runs before every tool call: at a fixed
//! address, and statically where glibc's archive is installed. Loading shared libraries and
//! relocating tables would cost several times what the guard does.
//!
//! `crt-static` would do this, but cannot be set for the binary alone without `--target`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// rustc names these as shared libraries. A linker script found under each name leads to the archives.
const STAND_INS: [(&str, &str); 7] = [
    ("libc.so", "GROUP(libc.a libgcc_eh.a libgcc.a)"),
    ("libm.so", "INPUT(libm.a)"),
    ("libpthread.so", "INPUT(libpthread.a)"),
    ("libdl.so", "INPUT(libdl.a)"),
    ("librt.so", "INPUT(librt.a)"),
    ("libutil.so", "INPUT(libutil.a)"),
    ("libgcc_s.so", "INPUT(libgcc_eh.a)"),
];

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let is_native_glibc = variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    if !is_native_glibc || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return Ok(());
    }
    println!("cargo::rustc-link-arg-bins=-no-pie");
    let folder = variable("OUT_DIR");
    if links_statically(Path::new(&folder))? {
        for (name, script) in STAND_INS {
            fs::write(Path::new(&folder).join(name), script)?;
        }
        println!("cargo::rustc-link-arg-bins=-static\ncargo::rustc-link-arg-bins=-L{folder}");
    }
    Ok(())
}

/// Before 2.34 a static glibc could not look up host names by itself.
fn links_statically(folder: &Path) -> std::io::Result<bool> {
    let probe = "#include <features.h>\n#if !__GLIBC_PREREQ(2, 34)\n#error\n#endif\nint main(void) { return 0; }\n";
    fs::write(folder.join("probe.c"), probe)?;
    let arguments = ["-static", "probe.c", "-o", "probe", "-lm", "-lpthread", "-ldl", "-lrt", "-lutil", "-lgcc_eh"];
    Ok(Command::new("cc").args(arguments).current_dir(folder).output().is_ok_and(|done| done.status.success()))
}

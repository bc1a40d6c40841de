use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(donegate::cli::main())
}

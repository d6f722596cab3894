fn main() -> std::process::ExitCode {
    deployproof::run()
}

fn main() -> std::process::ExitCode {
    pontoon::drainer(shop::extend)
}

fn main() -> std::process::ExitCode {
    pontoon::cli(shop::extend)
}

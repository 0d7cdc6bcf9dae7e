fn main() -> std::process::ExitCode {
    pontoon::redrive(shop::extend)
}

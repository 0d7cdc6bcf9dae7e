fn main() -> std::process::ExitCode {
    pontoon::ingress(shop::extend)
}

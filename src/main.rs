#[tokio::main]
async fn main() -> gristmill::model::Result<()> {
    gristmill::tui::open(".".into()).await
}

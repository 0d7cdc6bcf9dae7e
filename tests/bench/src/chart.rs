//! The side-by-side table as bars, one panel a measure.

use std::fmt::Write;

const PANEL: (usize, usize) = (460, 190);
const LABEL_WIDTH: usize = 170;
const LONGEST_BAR: f64 = 220.0;

/// The last row is the one that stands out.
pub fn svg(titles: [&str; 4], rows: &[(&str, [f64; 4])]) -> String {
    let (width, height) = (PANEL.0 * 2, PANEL.1 * 2);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n"
    );
    for (panel, title) in titles.iter().enumerate() {
        let (left, top) = (panel % 2 * PANEL.0 + 10, panel / 2 * PANEL.1 + 22);
        let most = rows.iter().map(|(_, values)| values[panel]).fold(0.0, f64::max);
        let _ = writeln!(svg, "<text x='{left}' y='{top}' font-weight='bold'>{title}</text>");
        for (row, (name, values)) in rows.iter().enumerate() {
            let (x, y, value) = (left + LABEL_WIDTH, top + 25 * (row + 1), values[panel]);
            let (bar, fill) = (value / most * LONGEST_BAR, if row + 1 == rows.len() { "#1f6feb" } else { "#8c959f" });
            let _ = writeln!(
                svg,
                "<text x='{left}' y='{y}'>{name}</text><rect x='{x}' y='{}' width='{bar:.1}' height='16' fill='{fill}'/>\
                 <text x='{:.0}' y='{y}'>{value:.0}</text>",
                y - 13,
                x as f64 + bar + 6.0
            );
        }
    }
    svg + "</svg>\n"
}

//! Draws the README's chart: a grid of panels, each with a bar for each subject. The SVG is written
//! by hand, as it is only text and rectangles.

use crate::report::rounded;

const SVG_START: &str = concat!(
    r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 250" "#,
    r#"font-family="sans-serif" font-size="12">"#,
    r##"<rect width="900" height="250" fill="#fff"/>"##,
);
/// How many panels fit. Any more are left out.
const MAX_PANELS: usize = 6;
const PANELS_PER_ROW: usize = 3;
const PANEL_WIDTH: usize = 300;
const PANEL_HEIGHT: usize = 120;
const LINE_HEIGHT: usize = 20;
const LABEL_WIDTH: usize = 80;
const MAX_BAR_WIDTH: f64 = 150.0;

/// One figure, for every subject. Its bars are scaled to the longest.
pub struct Panel {
    pub title: &'static str,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub label: &'static str,
    pub value: f64,
    pub is_highlighted: bool,
}

pub fn svg(panels: &[Panel]) -> String {
    let mut svg = SVG_START.to_owned();
    for (index, panel) in panels.iter().take(MAX_PANELS).enumerate() {
        let left = 10 + index % PANELS_PER_ROW * PANEL_WIDTH;
        let top = 20 + index / PANELS_PER_ROW * PANEL_HEIGHT;
        svg += "\n";
        svg += &panel.draw(left, top);
    }
    svg + "\n</svg>\n"
}

impl Panel {
    fn draw(&self, left: usize, top: usize) -> String {
        let title = self.title;
        let mut svg = format!(r#"<text x="{left}" y="{top}" font-weight="bold">{title}</text>"#);

        let values = self.bars.iter().map(|bar| bar.value);
        let max = values.fold(f64::MIN_POSITIVE, f64::max);
        for (index, bar) in self.bars.iter().enumerate() {
            let baseline = top + 22 + index * LINE_HEIGHT;
            svg += &bar.draw(left, baseline, max);
        }
        svg
    }
}

impl Bar {
    fn draw(&self, left: usize, baseline: usize, max: f64) -> String {
        let x = left + LABEL_WIDTH;
        let y = baseline - 11;
        let width = (self.value / max * MAX_BAR_WIDTH).max(1.0) as usize;
        let fill = if self.is_highlighted {
            "#0b6bcb"
        } else {
            "#a7b0ba"
        };

        let label = text(left, baseline, self.label);
        let bar = format!(r#"<rect x="{x}" y="{y}" width="{width}" height="14" fill="{fill}"/>"#);
        let value = text(x + width + 5, baseline, &rounded(self.value));
        format!("{label}{bar}{value}")
    }
}

fn text(x: usize, y: usize, content: &str) -> String {
    format!(r#"<text x="{x}" y="{y}">{content}</text>"#)
}

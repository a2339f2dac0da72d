//! Pages, in Chromium.

use serde_json::{Value, json};

use super::*;

pub const LIGHT: &str = "--blink-settings=preferredColorScheme=1";
const DARK: &str = "--blink-settings=preferredColorScheme=0";
/// `percent` gives where an element begins and ends within another.
const PROBE: &str = r#"<iframe src="PAGE" width="360" height="800"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const percent = (inner, outer) => {
    const [part, whole] = [inner.getBoundingClientRect(), outer.getBoundingClientRect()];
    return [part.left, part.right].map(edge => Math.round(100 * (edge - whole.left) / whole.width));
  };
  const common = {
    overflows: page.documentElement.scrollWidth > 360,
    background: getComputedStyle(page.body).backgroundColor,
    foreign: page.querySelectorAll("script, img, link").length,
  };
  document.body.textContent = `facts:${JSON.stringify([common, FACTS])}:facts`;
};
</script>"#;

impl Machine {
    pub fn chromium(&self, args: &[&str]) -> String {
        // Its sandbox cannot start as root, as in a container.
        let offline = ["--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"];
        let output = self.run_within(LONG_PATIENCE, "chromium", &[&offline, args].concat(), b"").unwrap();
        assert!(output.status.success(), "{}", said(&output));
        said(&output)
    }

    /// Checks that the page fits, follows the theme and has nothing foreign. Gives what the script `facts` comes to.
    #[track_caller]
    pub fn on_a_phone(&self, page: &str, facts: &str) -> Value {
        self.write("project/probe.html", PROBE.replace("PAGE", page).replace("FACTS", facts)).unwrap();
        let [light, dark] = [(LIGHT, "rgb(255, 255, 255)"), (DARK, "rgb(18, 21, 26)")].map(|(theme, background)| {
            let dom = self.chromium(&[theme, "--allow-file-access-from-files", "--dump-dom", "probe.html"]);
            let found = dom.split_once("facts:").and_then(|(_, rest)| rest.split_once(":facts")).unwrap().0;
            let [common, facts]: [Value; 2] =
                serde_json::from_str(&found.replace("&lt;", "<").replace("&gt;", ">")).unwrap();
            assert_eq!(common, json!({"overflows": false, "background": background, "foreign": 0}));
            facts
        });
        assert_eq!(light, dark);
        light
    }
}

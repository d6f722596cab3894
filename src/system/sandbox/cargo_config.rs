//! Keeps Cargo from reading a project's configuration twice.
//!
//! Cargo reads the `.cargo` folders of all the folders above the one that it runs in, and joins their arrays. With a
//! cache inside the project it meets the copy's and then the original, and would pass each of `rustflags` twice.

use std::fs;
use std::path::Path;

use camino::Utf8Path;

use super::listing::{Content, Entry, Listing, add_bytes};

/// Takes the arrays out of each configuration in `listing` that has an equal above `sandbox`.
/// The other keys stay, since the nearer file wins and its relative paths have to lead into the copy.
pub(super) fn drop_doubled_arrays(listing: &mut Listing, root: &Utf8Path, sandbox: &Utf8Path) {
    for folder in sandbox.ancestors() {
        for name in [".cargo/config", ".cargo/config.toml"] {
            // A root that is not above the cache may still be a checkout of the project that is.
            let path = folder.as_std_path().strip_prefix(root).unwrap_or(Path::new("")).join(name);
            let Some(Entry::File { content: Content::CopyOf(source), .. }) = listing.get(&path) else { continue };
            let (Ok(copied), Ok(above)) = (fs::read_to_string(source), fs::read_to_string(folder.join(name))) else {
                continue;
            };
            if let Some(text) = without_arrays(&copied).filter(|_| copied == above) {
                // The digest has to go on covering the arrays.
                let digest = crate::base::model::digest([&copied]);
                add_bytes(listing, &path, format!("# The arrays are read from above. {digest}\n{text}").as_bytes());
            }
        }
    }
}

/// `None` if there are none.
fn without_arrays(config: &str) -> Option<String> {
    fn strip(table: &mut toml::Table) {
        // The first of `paths` that has a package wins, so meeting them twice does no harm.
        table.retain(|key, value| !value.is_array() || key == "paths");
        table.iter_mut().filter_map(|(_, value)| value.as_table_mut()).for_each(strip);
    }
    let original: toml::Table = config.trim_start_matches('\u{feff}').parse().ok()?;
    let mut stripped = original.clone();
    strip(&mut stripped);
    (stripped != original).then(|| stripped.to_string())
}

//! The scanners' gates, and their counts in the summary.

use crate::base::model::{
    DependencyStatus, DependencySummary, Gate, GateName, GateStatus, ScanStatus, Scanner, Scans, Section, Summary,
};
use crate::base::text::counted;

pub(super) fn gate(section: &Section) -> Gate {
    let subject = section.scanner.subject();
    let mut found = counted(section.findings.len(), section.scanner.finding_noun());
    // The verdict is the last line of a long report, so it says where to look.
    if let Some(first) = section.findings.iter().find(|finding| finding.fails_gate) {
        found += &format!("{} at {}", if section.findings.len() > 1 { ", one" } else { "" }, first.file);
    }
    let coverage = section.coverage.status;
    let is_missing = section.coverage.required && coverage != ScanStatus::Checked;
    let status = match section.findings.iter().map(|finding| finding.fails_gate).max() {
        Some(true) => GateStatus::Failed,
        _ if is_missing => GateStatus::Failed,
        Some(false) => GateStatus::Warning,
        None if coverage == ScanStatus::Checked => GateStatus::Passed,
        None => GateStatus::NotChecked,
    };
    let detail = match status {
        GateStatus::Passed => format!("{found} in {}", counted(section.scanned, section.scanner.unit())),
        GateStatus::NotChecked => format!("{subject} {}", coverage.name()),
        _ if is_missing && !section.findings.iter().any(|finding| finding.fails_gate) => {
            format!("{subject} {}, which --strict-scans does not allow", coverage.name())
        }
        _ if coverage == ScanStatus::Checked => found,
        _ => format!("{found} ({})", coverage.name()),
    };
    Gate { name: section.scanner.into(), status, detail }
}

/// The gates that found a leak. One that fails only because it could not check is no cause for alarm.
pub(super) fn alarms(scans: &Scans) -> Vec<GateName> {
    let finds_leaks = |scanner| matches!(scanner, Scanner::Secrets | Scanner::History | Scanner::Symlinks);
    let leaks =
        scans.sections().into_iter().filter(|section| finds_leaks(section.scanner) && !section.findings.is_empty());
    leaks.map(|section| section.scanner.into()).collect()
}

/// `summary` with the scanners' counts filled in.
pub(super) fn summary(scans: &Scans, summary: &Summary) -> Summary {
    let dependencies = scans.dependencies.as_ref().map(|scan| DependencySummary {
        high_risk: scan.count(DependencyStatus::HighRisk),
        medium_risk: scan.count(DependencyStatus::MediumRisk),
        ok: scan.ok,
        unknown: scan.count(DependencyStatus::Unknown),
        unscanned: scan.unscanned_sources.len(),
    });
    Summary {
        secrets_found: scans.secrets.as_ref().map_or(0, |scan| scan.findings.len()),
        symlink_escapes_found: scans.symlinks.as_ref().map_or(0, |scan| scan.findings.len()),
        dependency_findings: dependencies.unwrap_or_default(),
        mock_usages_found: scans.mocks.as_ref().map_or(0, |scan| scan.findings.len()),
        control_flow_findings: scans.control_flow.as_ref().map_or(0, |scan| scan.findings.len()),
        sast_findings: scans.sast.as_ref().map_or(0, |scan| scan.findings.len()),
        history_secrets_found: scans.git_history_secrets.as_ref().map_or(0, |scan| scan.findings.len()),
        cve_advisories_found: scans.cve_vulnerabilities.as_ref().map_or(0, |scan| scan.advisories.len()),
        strict_mocks_triggered: scans.mocks.as_ref().is_some_and(|scan| scan.strict_gate_triggered),
        strict_error_handling_triggered: scans.control_flow.as_ref().is_some_and(|scan| scan.strict_gate_triggered),
        ..summary.clone()
    }
}
